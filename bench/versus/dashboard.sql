-- The dashboard's queries, over the tables of dashboard_data.go. Each has a total order and exact
-- types, so that two servers must give the same text.

-- query: totals
SELECT count(*), sum(amount), avg(amount), sum(quantity), min(sold_at), max(sold_at) FROM sales;

-- query: by channel and status
SELECT channel, status, count(*), sum(amount), sum(amount * (1 - coalesce(discount, 0))) AS net
FROM sales GROUP BY channel, status ORDER BY channel, status;

-- query: by month
SELECT date_trunc('month', sold_at) AS month, count(*), sum(amount) FROM sales GROUP BY 1 ORDER BY 1;

-- query: filtered sum
SELECT count(*), sum(amount) FROM sales WHERE status = 'paid' AND channel IN ('web', 'app') AND quantity >= 3 AND amount > 100;

-- query: one month by day
SELECT sold_at::date AS day, count(*), sum(amount) FROM sales
WHERE sold_at >= '2025-06-01' AND sold_at < '2025-07-01' GROUP BY 1 ORDER BY 1;

-- query: return rate by hour
SELECT extract(hour FROM sold_at) AS hour, count(*) FILTER (WHERE status = 'returned') AS returned,
       sum(CASE WHEN discount IS NOT NULL THEN amount ELSE 0 END) AS discounted, count(*)
FROM sales GROUP BY 1 ORDER BY 1;

-- query: largest sales
SELECT id, sold_at, customer_id, amount FROM sales WHERE status <> 'cancelled' ORDER BY amount DESC, id LIMIT 20;

-- query: top customers
SELECT customer_id, count(*), sum(amount) AS spent FROM sales GROUP BY customer_id ORDER BY spent DESC, customer_id LIMIT 10;

-- query: distinct customers
SELECT count(DISTINCT customer_id) FROM sales;

-- query: distinct customers by channel
SELECT channel, count(DISTINCT customer_id) FROM sales WHERE sold_at >= '2025-01-01' GROUP BY channel ORDER BY channel;

-- query: by region
SELECT st.region, count(*), sum(s.amount) FROM sales s JOIN stores st ON st.id = s.store_id GROUP BY st.region ORDER BY st.region;

-- query: margin by region and category
SELECT st.region, p.category, sum(s.amount - s.quantity * p.cost) AS margin
FROM sales s JOIN stores st ON st.id = s.store_id JOIN products p ON p.id = s.product_id
WHERE s.status IN ('paid', 'shipped') GROUP BY st.region, p.category ORDER BY margin DESC, 1, 2 LIMIT 25;

-- query: top products of a segment
SELECT p.name, sum(s.quantity) AS units, sum(s.amount) AS revenue
FROM sales s JOIN products p ON p.id = s.product_id JOIN customers c ON c.id = s.customer_id JOIN stores st ON st.id = s.store_id
WHERE c.segment = 'business' AND st.region = 'north' GROUP BY p.name ORDER BY revenue DESC, p.name LIMIT 10;

-- query: by epoch bucket, as Grafana writes it
SELECT floor(extract(epoch FROM sold_at) / 86400) * 86400 AS time, count(*), max(amount) FROM sales WHERE lower(channel) LIKE 'w%' GROUP BY 1 ORDER BY 1;

-- query: largest three of each customer, a window over every row
SELECT count(*), sum(amount)
FROM (SELECT amount, row_number() OVER (PARTITION BY customer_id ORDER BY amount DESC, id) AS place FROM sales) ranked WHERE place <= 3;

-- query: running total and rank by week
SELECT channel, week, revenue, sum(revenue) OVER (PARTITION BY channel ORDER BY week) AS running,
       rank() OVER (PARTITION BY week ORDER BY revenue DESC) AS place
FROM (SELECT channel, date_trunc('week', sold_at) AS week, sum(amount) AS revenue FROM sales GROUP BY 1, 2) weekly
ORDER BY channel, week;
