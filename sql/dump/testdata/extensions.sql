CREATE SCHEMA tools;
CREATE EXTENSION citext SCHEMA tools;
CREATE EXTENSION "uuid-ossp";
COMMENT ON EXTENSION citext IS NULL;
CREATE DOMAIN address AS tools.citext CHECK (VALUE <> 'ROOT');
CREATE TABLE people (id uuid DEFAULT uuid_generate_v4(), mail address UNIQUE, others tools.citext[]);
CREATE VIEW early AS SELECT id, mail::text, tools.strpos(mail, 'N') FROM people WHERE mail LIKE 'A%' AND mail < 'B';
INSERT INTO people (mail, others) VALUES ('ann', '{Annie}'), ('bob', NULL);
