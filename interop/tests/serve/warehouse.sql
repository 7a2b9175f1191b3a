CREATE DATABASE shop COMMENT '网上商城';

CREATE TABLE shop.customers (
  id int NOT NULL COMMENT '客户编号', name string COMMENT '姓名', city string COMMENT '城市',
  CONSTRAINT customers_key PRIMARY KEY (id) DISABLE NOVALIDATE
) COMMENT '客户';
INSERT INTO shop.customers VALUES (1, '张伟', '北京'), (2, '王芳', '上海'), (3, '李娜', '深圳'), (4, '刘洋', NULL);

CREATE TABLE shop.orders (
  id bigint COMMENT '订单编号', customer_id int COMMENT '客户编号', item string COMMENT '商品', amount decimal(10,2) COMMENT '金额',
  CONSTRAINT orders_customer FOREIGN KEY (customer_id) REFERENCES shop.customers (id) DISABLE NOVALIDATE
) COMMENT '订单' PARTITIONED BY (dt string COMMENT '日期') STORED AS PARQUET;
INSERT INTO shop.orders PARTITION (dt) VALUES
  (1, 1, '龙井茶', 128.00, '2024-03-01'), (2, 2, '保温杯', 59.90, '2024-03-01'), (3, 1, '宣纸', 35.50, '2024-03-01'),
  (4, 3, '机械键盘', 499.00, '2024-03-02'), (5, 2, '龙井茶', 256.00, '2024-03-02'), (6, 4, '毛笔', 18.80, '2024-03-03');

CREATE VIEW shop.city_sales COMMENT '各城市销售额' AS
SELECT c.city, sum(o.amount) AS amount FROM shop.orders o JOIN shop.customers c ON o.customer_id = c.id GROUP BY c.city;

-- n is 0 to 9999.
CREATE TABLE numbers STORED AS PARQUET AS SELECT n FROM (SELECT posexplode(split(space(9999), ' ')) AS (n, blank)) t;

-- Rows 1 to 4: usual values, the least, the greatest, and NULLs.
CREATE TABLE every_type (
  id int, c_boolean boolean, c_tinyint tinyint, c_smallint smallint, c_int int, c_bigint bigint, c_float float,
  c_double double, c_decimal decimal(38,10), c_string string, c_varchar varchar(10), c_char char(4), c_binary binary,
  c_date date, c_timestamp timestamp, c_array array<int>, c_map map<string,int>, c_struct struct<city:string,zip:int>
) STORED AS PARQUET;
INSERT INTO every_type
SELECT 1, true, 1, 2, 3, 4, 1.5, 0.1, '12.5', '北京 😀 𠮷', '上海', '深圳', unhex('00FF10'),
  '2024-02-29', '2024-02-29 12:34:56.789', array(1, NULL, 3), map('甲', 1), named_struct('city', '杭州', 'zip', 310000);
INSERT INTO every_type
SELECT 2, false, -128, -32768, '-2147483648', '-9223372036854775808', '-3.4028235E38', '-1.7976931348623157E308',
  '-9999999999999999999999999999.9999999999', '', '', '', unhex(''),
  '0001-01-01', '0001-01-01 00:00:00', array(0), map('', 0), named_struct('city', '', 'zip', 0);
INSERT INTO every_type
SELECT 3, true, 127, 32767, 2147483647, 9223372036854775807, '3.4028235E38', '1.7976931348623157E308',
  '9999999999999999999999999999.9999999999', 'a\tb\n"c" \'d\' \\ NULL', '一二三四五六七八九十', '一二三四', unhex('E4B8AD'),
  '9999-12-31', '9999-12-31 23:59:59.999999', array(2147483647), map('"', -1), named_struct('city', 'a"b', 'zip', -1);
INSERT INTO every_type (id) VALUES (4);
