drop table if exists tea.sales_by_day;
create table tea.sales_by_day as
select day, city, amount, lag(amount) over (partition by city order by day) as day_before
from (select to_date(sold_at) as day, city, sum(amount) as amount from tea.sales group by to_date(sold_at), city) sums;
