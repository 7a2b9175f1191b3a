-- Sums the facts by user, by article and by session. Events come up to a day late, so the day before is written again.
use shop;
set hive.exec.dynamic.partition.mode=nonstrict;

insert overwrite table dws_user_order_1d partition (dt = '${date}')
select i.user_id, u.level, count(distinct i.order_id), sum(i.list_amount - i.discount), sort_array(collect_set(i.sku_id))
from dwd_order_item i
left join (select * from dim_user_zip where '${date}' between start_date and end_date) u on i.user_id = u.id
where i.dt = '${date}'
group by i.user_id, u.level;

insert overwrite table dws_sku_nd partition (dt = '${date}')
select sku_id,
    sum(if(age < 1, quantity, 0)), sum(if(age < 1, list_amount, 0)),
    sum(if(age < 7, quantity, 0)), sum(if(age < 7, list_amount, 0)),
    sum(quantity), sum(list_amount), count(distinct user_id)
from (
    select *, datediff('${date}', dt) age from dwd_order_item
    where dt between date_sub('${date}', 29) and '${date}'
) recent
group by sku_id;

-- A step of the funnel counts only if it follows the one before.
with pages as (
    select v.*, min(if(v.page = 'detail', v.ts, null)) over (partition by v.session_id) viewed_ts, c.view_id cart_id
    from dwd_page_view v
    left join (
        select distinct view_id from dwd_action where dt between '${date-1}' and '${date}' and kind = 'cart'
    ) c on v.id = c.view_id
    where v.dt between '${date-1}' and '${date}'
),
steps as (
    select *, min(if(cart_id is not null and ts >= viewed_ts, ts, null)) over (partition by session_id) carted_ts
    from pages
)
insert overwrite table dws_session_1d partition (dt)
select session_id, max(user_id), max(channel), count(*), sum(seconds),
    max(case when page = 'checkout' and ts > carted_ts then 3 when carted_ts is not null then 2
        when viewed_ts is not null then 1 else 0 end),
    dt
from steps group by session_id, dt;
