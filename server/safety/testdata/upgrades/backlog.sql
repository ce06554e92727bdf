CALL relationalai.api.suspend_data_stream('orders_copy');
ALTER STREAM to_mirror SUSPEND;
CREATE STREAM scanned ON (SELECT id FROM orders) WITH OPTIONS (DATASINK_NAME = 'flat', INITIAL_SCAN = 'true');
CREATE STREAM scanned_in_batches ON (SELECT amount FROM orders) WITH OPTIONS (DATASINK_NAME = 'nested', INITIAL_SCAN = 'true');

INSERT INTO orders (region, amount) VALUES (1, 5), (2, 6), (1, 7);

UPDATE regions SET name = 'far south' WHERE id = 2;

INSERT INTO orders (region, amount, due) VALUES (2, 8, '2032-01-01');

UPDATE orders SET state = 'done' WHERE id < 3;
DELETE FROM orders WHERE id = 3;

INSERT INTO notes VALUES (2, 'narrow');

ALTER TABLE notes_mirror ADD extra int;
ALTER TABLE notes ADD extra int;

INSERT INTO notes VALUES (3, 'wide', 30);
DELETE FROM notes WHERE id = 1;

INSERT INTO doomed VALUES (1), (2);

DROP TABLE doomed;
