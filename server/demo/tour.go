package demo

import "fmt"

// scene shows one feature.
type scene struct {
	title string
	steps []step
}

type step struct {
	narration  string
	statements []string
	// waits says that the step ends with a request to the webhook which no statement sets off.
	waits bool
}

func tell(narration string, statements ...string) step {
	return step{narration: narration, statements: statements}
}

const introduction = `Freshet is a PostgreSQL-compatible database whose changes flow out and whose queries reach out.
This tour runs on a throwaway server, beside a webhook receiver and a DataStream server.`

const invitation = `  psql -h %s -p %s -U postgres
  http://%s/   (the status page)

Drive a van into a zone, and its alert appears here:

  INSERT INTO positions VALUES ('yours', -74.00, 40.70);

Ctrl-C stops the demo and removes its data.`

func tour(webhookURL string, sourcePort int) []scene {
	return []scene{liveAnswer(webhookURL), geofenceAlert(webhookURL), syncedCopy(), pushedDownJoin(sourcePort)}
}

func liveAnswer(webhookURL string) scene {
	return scene{"A live answer", []step{
		tell("Who owes us more than 1,000 that is overdue? That takes a join, a sum and the clock.",
			`CREATE TABLE invoices (id int PRIMARY KEY, customer text NOT NULL, amount int, due timestamptz)`,
			`CREATE TABLE payments (invoice int)`,
			`CREATE VIEW debtors AS
  SELECT customer, sum(amount) AS overdue FROM invoices i
  WHERE due < now() AND NOT EXISTS (SELECT FROM payments WHERE invoice = i.id)
  GROUP BY customer HAVING sum(amount) > 1000`),
		tell("Streams follow the answer. One calls a webhook for each new debtor, and one keeps a table equal to it.",
			fmt.Sprintf(`CREATE STREAM dunning ON debtors
  WITH OPTIONS (KEY = 'customer', DESTINATION = '%s/debtors')`, webhookURL),
			`CREATE STREAM board ON debtors WITH OPTIONS (FORMAT = 'debezium', DESTINATION = 'table://board')`),
		{
			narration: "Acme is under the line until its second invoice falls due, in a second and with no write.",
			statements: []string{`INSERT INTO invoices VALUES
  (1, 'acme', 700, now() - interval '1 day'), (2, 'acme', 600, now() + interval '1 second')`},
			waits: true,
		},
		tell("A payment takes Acme out of the answer again.",
			`SELECT * FROM board`, `INSERT INTO payments VALUES (1)`, `SELECT count(*) FROM board`),
	}}
}

func geofenceAlert(webhookURL string) scene {
	return scene{"A geofence alert", []step{
		tell("Delivery vans report their positions. Two zones matter to us.",
			`CREATE TABLE positions (van text, lon float8, lat float8)`,
			`CREATE TABLE zones (name text, area geometry)`,
			`INSERT INTO zones VALUES
  ('harbour', 'POLYGON((-74.03 40.68, -73.99 40.68, -73.99 40.72, -74.03 40.72, -74.03 40.68))'),
  ('airport', 'POLYGON((-73.82 40.62, -73.75 40.62, -73.75 40.67, -73.82 40.67, -73.82 40.62))')`),
		tell("A stream joins each new position to the zones, and posts each crossing to a webhook.",
			fmt.Sprintf(`CREATE STREAM crossings ON QUERY (
  SELECT p.van, z.name AS zone
  FROM positions p JOIN zones z ON STXY_INTERSECTS(p.lon, p.lat, z.area)
) WITH OPTIONS (TRACK_BY = 'van', DESTINATION = '%s/alerts')`, webhookURL)),
		tell("Three vans report. The green one is in neither zone.",
			`INSERT INTO positions VALUES
  ('red', -74.01, 40.70), ('green', -73.95, 40.78), ('blue', -73.78, 40.64)`),
		tell("The red one moves within the harbour, which is no news, and then drives off.",
			`INSERT INTO positions VALUES ('red', -74.00, 40.71), ('red', -73.95, 40.78)`),
	}}
}

func syncedCopy() scene {
	return scene{"A synced copy", []step{
		tell("A data stream keeps a read-only copy of a table whose changes are tracked.",
			`CREATE TABLE orders (id int PRIMARY KEY, product int, quantity int) CHANGE_TRACKING = TRUE`,
			`INSERT INTO orders VALUES (1, 42, 2), (2, 1234, 1), (3, 9000, 5)`,
			`CALL relationalai.api.create_data_stream(
  relationalai.api.object_reference('TABLE', 'orders'), 'order_copy')`),
		tell("Change the table, and the copy follows.",
			`UPDATE orders SET quantity = 3 WHERE id = 1`,
			`DELETE FROM orders WHERE id = 2`,
			`INSERT INTO orders VALUES (4, 777, 1)`,
			`SELECT * FROM relationalai.data.order_copy ORDER BY id`),
	}}
}

func pushedDownJoin(sourcePort int) scene {
	const join = `SELECT o.id, p.name, o.quantity * p.price AS total
  FROM orders o JOIN products p ON p.id = o.product ORDER BY o.id`
	return scene{"A pushed-down join", []step{
		tell("The catalogue is a CSV file behind the DataStream server. An external table reads it there.",
			fmt.Sprintf(`CREATE EXTERNAL TABLE products (id int, name text, price numeric(6, 2))
  ENGINE = DATASTREAM WITH ('server' = '127.0.0.1', 'port' = '%d', 'table' = '%s')`, sourcePort, sourceName),
			`SELECT count(*) FROM products`),
		tell("It joins like any other table.", join),
		tell("The orders' keys were sent to that server, so only their products crossed the network.",
			"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)\n  "+join),
	}}
}
