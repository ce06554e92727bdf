CREATE SUBSCRIPTION shop
  CONNECTION 'host=shop user=postgres password=env:FRESHET_SECRET_SHOP dbname=postgres'
  FOR ALL TABLES;
SELECT freshet.wait_for('orders');

CREATE MATERIALIZED VIEW revenue REFRESH ON CHANGE AS
  SELECT city, count(*) AS orders, sum(cost) AS total FROM orders GROUP BY city;
CREATE STREAM big_orders ON orders WHERE cost > 1000
  WITH OPTIONS (DESTINATION = 'http://alerts:8080/');
