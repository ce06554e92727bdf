CREATE TABLE orders (id serial PRIMARY KEY, city text, cost numeric(10,2));
INSERT INTO orders (city, cost) VALUES ('Oslo', 40), ('Lima', 25), ('Oslo', 60);
