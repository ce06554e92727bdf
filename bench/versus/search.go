package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

const (
	createListings = `CREATE TABLE listings (id int PRIMARY KEY, details jsonb, title text, body text,
		words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)`
	vocabularySize = 50_000
	// searchesPerTurn are drawn anew for each turn, so that few find rows which an earlier one has left in a cache.
	searchesPerTurn = 200
)

var listingIndexes = []string{
	"CREATE INDEX by_details ON listings USING gin (details jsonb_path_ops)",
	"CREATE INDEX by_words ON listings USING gin (words)",
	"CREATE INDEX by_title ON listings USING gin (title gin_trgm_ops)",
}

// vocabulary is made-up words, the commonest first.
type vocabulary []string

func newVocabulary() (words vocabulary) {
	const consonants, vowels = "bcdfghklmnprstvw", "aeiou"
	random := rand.New(rand.NewPCG(3, 4))
	for range vocabularySize {
		var word []byte
		for range 3 + random.IntN(2) {
			word = append(word, consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))])
		}
		words = append(words, string(word))
	}
	return words
}

// draw follows Zipf's law, as real text does once its stop words are gone.
func (v vocabulary) draw(random *rand.Rand, count int) string {
	zipf, words := rand.NewZipf(random, 1.01, 20, vocabularySize-1), make([]string, count)
	for i := range words {
		words[i] = v[zipf.Uint64()]
	}
	return strings.Join(words, " ")
}

func (v vocabulary) writeListing(out io.Writer, id int, random *rand.Rand) {
	const details = `"{""seller"": %d, ""kind"": ""k%d"", ""ships"": {""from"": ""c%d""}, ""sizes"": [%d, %d]}"`
	fmt.Fprintf(out, "%d,"+details+",%s,%s\n",
		id, random.IntN(20_000), random.IntN(100), random.IntN(20), random.IntN(10), random.IntN(10),
		v.draw(random, 3), v.draw(random, 20))
}

type searchKind struct {
	name  string
	query func(random *rand.Rand) string
}

func (v vocabulary) searches() []searchKind {
	return []searchKind{
		{"jsonb containment", func(random *rand.Rand) string {
			return fmt.Sprintf(`SELECT count(*), max(title) FROM listings
				WHERE details @> '{"kind": "k%d", "ships": {"from": "c%d"}, "sizes": [%d]}'`,
				random.IntN(100), random.IntN(20), random.IntN(10))
		}},
		{"Full-text search of two words, the ten best", func(random *rand.Rand) string {
			query := fmt.Sprintf("plainto_tsquery('english', '%s %s')", v[random.IntN(100)], v[100+random.IntN(1000)])
			return fmt.Sprintf(`SELECT count(*), sum(id) FROM (SELECT id FROM listings WHERE words @@ %s
				ORDER BY ts_rank(words, %[1]s) DESC, id LIMIT 10) best`, query)
		}},
		{"Trigram ILIKE", func(random *rand.Rand) string {
			return fmt.Sprintf("SELECT count(*), max(title) FROM listings WHERE title ILIKE '%%%s%%'",
				strings.ToUpper(v[random.IntN(10_000)][:6]))
		}},
	}
}

// search builds three inverted indexes, and times searches through each on one connection.
func search(t *trial) error {
	rows, words := t.sized(1_000_000), newVocabulary()
	file, err := t.writeCSV("listings", rows, words.writeListing)
	if err != nil {
		return err
	}
	err = t.prepare(peer.StartPostgres, func(s *side) error {
		return steps(func() error { return s.Exec("CREATE EXTENSION pg_trgm", createListings) },
			func() error { return s.Copy("listings", file) })
	})
	if err == nil {
		err = t.buildSearchIndexes(rows)
	}
	if err == nil {
		err = t.warmListings()
	}
	for _, kind := range words.searches() {
		if err == nil {
			err = t.compareSearches(kind, rows)
		}
	}
	return err
}

func (t *trial) buildSearchIndexes(rows int) error {
	build := func(s *side) ([]float64, error) {
		took, err := t.time("indexes, "+s.name, func() error { return s.Exec(listingIndexes...) })
		return []float64{inMilliseconds(took)}, err
	}
	built := []comparison{{
		work: "Building three GIN indexes on " + count(rows) + " rows", beside: "PostgreSQL", unit: milliseconds,
	}}
	if err := t.alternate(1, t.freshet.turn(build), t.postgres.turn(build), built); err != nil {
		return err
	}
	t.publish(built...)
	return steps(t.freshet.tidy, t.postgres.tidy)
}

// warmListings brings the rows into each side's buffers.
func (t *trial) warmListings() error {
	return steps(func() error {
		return t.postgres.Exec("CREATE EXTENSION pg_prewarm",
			"SELECT pg_prewarm(oid) FROM pg_class WHERE relname ~ '^(listings|by_)'")
	}, func() error {
		return t.freshet.Exec("SET freshet.column_cache = off", "SELECT max(title) FROM listings",
			"RESET freshet.column_cache")
	})
}

func (t *trial) compareSearches(kind searchKind, rows int) error {
	known := answers{}
	randoms := map[*side]*rand.Rand{t.freshet: rand.New(rand.NewPCG(5, 6)), t.postgres: rand.New(rand.NewPCG(5, 6))}
	return t.compareSides(func(s *side) ([]float64, error) {
		took, err := t.time(kind.name+", "+s.name, func() (err error) {
			for n := 0; err == nil && n < searchesPerTurn; n++ {
				query := kind.query(randoms[s])
				err = known.ask(s, query, query)
			}
			return err
		})
		return []float64{inMilliseconds(took) / searchesPerTurn}, err
	}, comparison{work: kind.name + " on " + count(rows) + " rows", beside: "PostgreSQL", unit: milliseconds, target: 1})
}
