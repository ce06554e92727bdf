package keyset

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/sql/types"
)

// randomValue draws from few enough values that they repeat, and gives texts that run together.
func randomValue(random *rand.Rand, t *types.Type) types.Value {
	switch n := random.IntN(3000); {
	case n < 100:
		return types.Null
	case t == types.Text:
		return types.Of(strings.Repeat("\x01", n%40))
	case t == types.Float8:
		return types.Of(float64(n % 5))
	default:
		return types.Int(int64(n-1500) << (n % 3 * 20))
	}
}

func TestNumbersKeysAsAMapDoes(t *testing.T) {
	for _, keyTypes := range [][]*types.Type{
		{types.Int8}, {types.Text}, {types.Text, types.Text}, {types.Float8, types.Int8},
	} {
		random, set := rand.New(rand.NewPCG(1, 2)), New(keyTypes...)
		model := map[string]int32{}
		for round := range 40 {
			if round == 30 {
				set.Reset()
				clear(model)
			}
			keys, names := make([]*types.Vector, len(keyTypes)), make([]string, 500)
			for k, keyType := range keyTypes {
				keys[k] = types.NewVector(keyType)
				for i := range names {
					keys[k].Append(randomValue(random, keyType))
					names[i] += fmt.Sprintf("%#v", keys[k].Get(i))
				}
			}
			rows, adding := types.All(len(names))[round:], round%3 > 0
			number := set.Fork().Find
			if adding {
				number = set.Add
			}
			ids := number(keys, rows, nil)
			for _, i := range rows {
				want, found := model[names[i]]
				if !found && adding {
					want, model[names[i]] = int32(len(model)), int32(len(model))
				} else if !found {
					want = Absent
				}
				if ids[i] != want {
					t.Fatalf("%v, round %d: %s has number %d, want %d", keyTypes, round, names[i], ids[i], want)
				}
			}
		}
	}
}
