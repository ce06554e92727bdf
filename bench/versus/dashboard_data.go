package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

const (
	stores, products, customers = 200, 5000, 100_000
	salesSpan                   = 2 * 365 * 24 * time.Hour
	salesWritesPerSecond        = 100
)

var (
	regions    = []string{"north", "south", "east", "west", "centre", "islands"}
	segments   = []string{"consumer", "consumer", "business", "public"}
	channels   = []string{"store", "store", "web", "web", "app", "phone"}
	salesState = []string{
		"paid", "paid", "paid", "paid", "paid", "shipped", "shipped", "shipped", "returned", "cancelled",
	}
)

func pick(random *rand.Rand, values []string) string { return values[random.IntN(len(values))] }

// skewed is from 1 to n, and more often low.
func skewed(random *rand.Rand, n int) int {
	return 1 + int(float64(n)*random.Float64()*random.Float64())
}

// starSchema writes the dashboard's data to files, and returns what loads them into a side.
func (t *trial) starSchema(sales int) (func(*side) error, error) {
	tables := []struct {
		name, columns string
		rows          int
		write         func(io.Writer, int, *rand.Rand)
	}{
		{"stores", "id int PRIMARY KEY, name text, region text", stores,
			func(out io.Writer, id int, random *rand.Rand) {
				fmt.Fprintf(out, "%d,store %d,%s\n", id, id, pick(random, regions))
			}},
		{"products", "id int PRIMARY KEY, name text, category text, cost numeric(8, 2)", products,
			func(out io.Writer, id int, random *rand.Rand) {
				fmt.Fprintf(out, "%d,product %d,category %d,%d.%02d\n", id, id, random.IntN(25), random.IntN(40),
					random.IntN(100))
			}},
		{"customers", "id int PRIMARY KEY, name text, segment text", customers,
			func(out io.Writer, id int, random *rand.Rand) {
				fmt.Fprintf(out, "%d,customer %d,%s\n", id, id, pick(random, segments))
			}},
		{"sales", `id bigint PRIMARY KEY, sold_at timestamptz NOT NULL, store_id int NOT NULL, product_id int NOT NULL, customer_id int NOT NULL,
			channel text NOT NULL, status text NOT NULL, quantity int NOT NULL, amount numeric(10, 2) NOT NULL, discount numeric(4, 2)`,
			sales, func(out io.Writer, id int, random *rand.Rand) { writeSale(out, id, sales, random) }},
	}
	files := make([]string, len(tables))
	for i, table := range tables {
		var err error
		if files[i], err = t.writeCSV(table.name, table.rows, table.write); err != nil {
			return nil, err
		}
	}
	return func(s *side) error {
		for i, table := range tables {
			if err := s.Exec("CREATE TABLE " + table.name + " (" + table.columns + ")"); err != nil {
				return err
			}
			if err := s.Copy(table.name, files[i]); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// writeSale keeps the sales roughly in the order of time, as they would have come in. Most have no discount.
func writeSale(out io.Writer, id, sales int, random *rand.Rand) {
	soldAt := firstDay.Add(salesSpan/time.Duration(sales)*time.Duration(id) +
		time.Duration(random.Int64N(int64(time.Hour))))
	discount := ""
	if random.IntN(4) == 0 {
		discount = fmt.Sprintf("0.%02d", 5*(1+random.IntN(8)))
	}
	fmt.Fprintf(out, "%d,%s,%d,%d,%d,%s,%s,%d,%d.%02d,%s\n", id, soldAt.Format(time.DateTime), 1+random.IntN(stores),
		skewed(random, products),
		skewed(random, customers), pick(random, channels), pick(random, salesState), skewed(random, 10), skewed(random,
			1000), random.IntN(100), discount)
}

// salesWriter commits a fixed series of transactions. Each adds a sale, and changes one anywhere in the table.
type salesWriter struct {
	*rig.Client
	loaded, written int
}

func (w *salesWriter) write() error {
	w.written++
	random := rand.New(rand.NewPCG(uint64(w.written), 0))
	return w.Exec(
		fmt.Sprintf(`INSERT INTO sales VALUES (%d, '2025-12-31 12:00Z', %d, %d, %d, 'web', 'paid', 1, %d, NULL);
		UPDATE sales SET status = 'returned', amount = amount + 1 WHERE id = %d`,
			w.loaded+w.written, 1+random.IntN(stores), skewed(random, products), skewed(random,
				customers), skewed(random,
				1000), 1+random.IntN(w.loaded)))
}

// start writes at a steady rate until stop is called.
func (w *salesWriter) start() (stop func() error) {
	stopped, result := make(chan struct{}), make(chan error, 1)
	go func() {
		ticks := time.Tick(time.Second / salesWritesPerSecond)
		var err error
		for err == nil {
			select {
			case <-ticks:
				err = w.write()
			case <-stopped:
				result <- nil
				return
			}
		}
		result <- err
	}()
	return func() error {
		close(stopped)
		return <-result
	}
}

func (w *salesWriter) catchUp(written int) error {
	for w.written < written {
		if err := w.write(); err != nil {
			return err
		}
	}
	return nil
}
