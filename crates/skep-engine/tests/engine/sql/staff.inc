statement ok
CREATE TABLE staff (id int, name string, team int, pay int)

statement ok
INSERT INTO staff VALUES (1, 'ann', 10, 300), (2, 'bo', 10, 200), (3, 'cy', 20, 200), (4, 'di', NULL, 100), (5, 'ed', 20, NULL)

statement ok
CREATE TABLE teams (team int, title string)

statement ok
INSERT INTO teams VALUES (10, 'ops'), (20, 'dev'), (30, 'law')
