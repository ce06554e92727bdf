-- Queries over the dashboard's tables once they have the indexes of indexed.go. Most suit an index,
-- and so PostgreSQL, which fetches a row from one many times faster.

-- query: latest sales, with their customers
SELECT s.sold_at, left(c.name, 8) FROM sales s JOIN customers c ON c.id = s.customer_id ORDER BY s.sold_at DESC LIMIT 20;

-- query: latest of a rare kind
SELECT sold_at FROM sales WHERE status = 'cancelled' AND amount > 800 ORDER BY sold_at DESC LIMIT 20;

-- query: first and last
SELECT min(sold_at), max(sold_at) FROM sales;

-- query: one week by day
SELECT sold_at::date, sum(amount) FROM sales WHERE sold_at >= '2025-06-01' AND sold_at < '2025-06-08' GROUP BY 1 ORDER BY 1;

-- query: one status
SELECT count(*), sum(amount) FROM sales WHERE status = 'returned';

-- query: 500 customers
SELECT count(*), sum(amount) FROM customers c JOIN sales s ON s.customer_id = c.id WHERE c.id BETWEEN 30001 AND 30500;

-- query: a subquery for each customer
SELECT max(spent) FROM (SELECT (SELECT sum(amount) FROM sales WHERE customer_id = c.id) AS spent FROM customers c) spending;

-- query: median and 99th percentile
SELECT channel, percentile_disc(ARRAY[0.5, 0.99]) WITHIN GROUP (ORDER BY amount) FROM sales GROUP BY 1 ORDER BY 1;

-- query: either of two indexes
SELECT count(*) FROM sales WHERE customer_id = 30001 OR sold_at < '2024-01-01 01:00';

-- query: first groups in an index's order
SELECT customer_id, count(*) FROM sales GROUP BY 1 ORDER BY 1 LIMIT 10;

-- query: first rows of a running total
SELECT id, sum(amount) OVER (ORDER BY id) FROM sales ORDER BY id LIMIT 100;
