package plsyntax

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// builtIns is a catalog without tables.
type builtIns struct{}

var errNoTables = pgerr.New(pgerr.UndefinedTable, "there are no tables")

func (builtIns) TypeNamed(text string) (*types.Type, types.Mod, error) {
	if t := types.ByName(text); t != nil {
		return t, types.NoMod, nil
	}
	return nil, 0, pgerr.New(pgerr.UndefinedObject, "no such type")
}

func (builtIns) ColumnType([]string) (*types.Type, types.Mod, error) { return nil, 0, errNoTables }
func (builtIns) RowType([]string) (*types.Type, error)               { return nil, errNoTables }

const everyStatement = `# variable_conflict use_column << top >> DECLARE n CONSTANT int4 NOT NULL := 1 ; r record ;
	a n % TYPE [ ] ; b ALIAS FOR n ; c SCROLL CURSOR ( k int4 ) FOR SELECT k ; u refcursor ; t text COLLATE "C" ; BEGIN
	a [ 1 : 2 ] := a ; r . f = 1 ; IF n > 0 THEN NULL ; ELSIF true THEN PERFORM 1 ; ELSE CALL p ( ) ; END IF ;
	CASE n WHEN 1 , 2 THEN DO '' ; ELSE END CASE ;
	<< l >> FOR i IN REVERSE 1 .. 2 BY 1 LOOP EXIT l WHEN true ; END LOOP l ;
	FOR r IN EXECUTE 'x' USING 1 LOOP CONTINUE ; END LOOP ; FOR x IN c ( k := 1 ) LOOP END LOOP ;
	FOREACH a SLICE 1 IN ARRAY a LOOP END LOOP ; WHILE true LOOP END LOOP ; SELECT 1 INTO STRICT t FROM x ;
	EXECUTE 'x' INTO t USING 1 ; OPEN u FOR SELECT 1 ; FETCH ABSOLUTE 1 FROM u INTO r ; MOVE BACKWARD ALL IN u ;
	CLOSE u ;
	RAISE NOTICE '%' , 1 USING HINT = '' ; ASSERT true , '' ; GET DIAGNOSTICS t = ROW_COUNT ; COMMIT AND CHAIN ;
	RETURN NEXT 1 ; RETURN QUERY SELECT 1 ; RETURN ; EXCEPTION WHEN SQLSTATE '22012' OR OTHERS THEN RAISE ; END top`

func parse(body string) (*Function, error) {
	return Parse(body, &Header{Name: "f", Returns: ReturnsSet}, builtIns{})
}

func TestADamagedBodyParsesOrGivesAnErrorOfItsOwn(t *testing.T) {
	if _, err := parse(everyStatement); err != nil {
		t.Fatal(err)
	}
	random, whole := rand.New(rand.NewPCG(1, 2)), strings.Fields(everyStatement)
	for range 3000 {
		words := slices.Clone(whole)
		switch at := random.IntN(len(words)); random.IntN(3) {
		case 0:
			words = words[:at]
		case 1:
			words = slices.Delete(words, at, at+1)
		default:
			words[at] = whole[random.IntN(len(whole))]
		}
		if _, err := parse(strings.Join(words, " ")); err != nil && pgerr.From(err).Code == pgerr.InternalError {
			t.Fatalf("%v: %s", err, words)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	if _, err := parse(strings.Repeat("BEGIN ", 100_000)); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}
