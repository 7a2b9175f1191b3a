CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO regions VALUES (1, '华北'), (2, '华东'), (3, '华南'), (4, '西南');

CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price DECIMAL(8,2) NOT NULL);
INSERT INTO products VALUES
    (1, '龙井茶', 128.00), (2, '槐花蜜', 56.50), (3, '紫砂壶', 399.00), (4, '竹编篮', 45.00),
    (5, '青花瓷碗', 68.00), (6, '丝绸围巾', 219.00), (7, '宣纸', 32.50), (8, '折扇', 88.00);

CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    region_id INTEGER NOT NULL,
    product_id INTEGER NOT NULL,
    amount DECIMAL(10,2) NOT NULL,
    status TEXT NOT NULL,
    created DATETIME NOT NULL,
    updated DATETIME
);
-- Three days of orders. The generator is seeded, so every run of the demo shows the same figures.
WITH RECURSIVE draws (id, draw) AS (
    SELECT 1, 20240301 UNION ALL SELECT id + 1, draw * 48271 % 2147483647 FROM draws WHERE id < 28800
)
INSERT INTO orders
SELECT draws.id, 1 + draw % 4, products.id, price * (1 + draw / 64 % 3), 'paid',
       datetime('2024-03-01', ((draws.id - 1) * 9) || ' seconds'), NULL
FROM draws JOIN products ON products.id = 1 + (min(draw / 7 % 8, draw / 997 % 8) + 2 * (draw % 4)) % 8;
