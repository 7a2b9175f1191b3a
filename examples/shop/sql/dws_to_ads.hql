-- Adds the day's rows to each report, in place of any from an earlier run.
-- Each lateral view repeats a row for those of the last 1, 7 and 30 days that it falls in.
use shop;

insert overwrite table ads_order_progress
select * from ads_order_progress where dt <> '${date}'
union all
select '${date}' dt, recent_days, nvl(region, '全国') region, count(*) orders, count(distinct user_id) buyers,
    count(paid_at) paid, count(cancelled_at) cancelled, count(finished_at) finished,
    sum(if(paid_at is null, 0, amount)) paid_amount,
    cast(sum(cast(unix_timestamp(paid_at) - unix_timestamp(ordered_at) as decimal(12, 0))) / (60 * count(paid_at))
        as decimal(16, 2)) minutes_to_pay
from (
    select recent_days, nvl(region, '未知') region, user_id, amount, ordered_at, paid_at, cancelled_at, finished_at
    from dwd_order_acc lateral view explode(array(1, 7, 30)) periods as recent_days
    where dt between date_sub('${date}', 29) and '${date}' and datediff('${date}', dt) < recent_days
) recent
group by recent_days, region grouping sets ((recent_days, region), (recent_days));

insert overwrite table ads_level_sales
select * from ads_level_sales where dt <> '${date}'
union all
select '${date}' dt, recent_days, level, count(*) buyers, sum(if(orders > 1, 1, 0)) repeat_buyers, sum(amount) amount
from (
    select recent_days, level, user_id, sum(orders) orders, sum(amount) amount
    from dws_user_order_1d lateral view explode(array(1, 7, 30)) periods as recent_days
    where dt between date_sub('${date}', 29) and '${date}' and datediff('${date}', dt) < recent_days
    group by recent_days, level, user_id
) buyers
group by recent_days, level;

with sold as (
    select sku_id, recent_days,
        case recent_days when 1 then quantity_1d when 7 then quantity_7d else quantity_30d end quantity,
        case recent_days when 1 then amount_1d when 7 then amount_7d else amount_30d end amount
    from dws_sku_nd lateral view explode(array(1, 7, 30)) periods as recent_days
    where dt = '${date}'
),
ranked as (
    select s.recent_days, k.department,
        row_number() over (partition by s.recent_days, k.department order by s.amount desc, k.id) place,
        k.name sku_name, k.brand, s.quantity, s.amount
    from sold s join dim_sku k on s.sku_id = k.id and k.dt = '${date}'
    where s.quantity > 0
)
insert overwrite table ads_top_sku
select * from ads_top_sku where dt <> '${date}'
union all
select '${date}' dt, ranked.* from ranked where place <= 3;

insert overwrite table ads_funnel
select * from ads_funnel where dt <> '${date}'
union all
select '${date}' dt, recent_days, nvl(channel, '未知') channel, count(*) sessions, sum(if(pages = 1, 1, 0)) bounces,
    sum(if(depth >= 1, 1, 0)) viewed, sum(if(depth >= 2, 1, 0)) carted, sum(if(depth >= 3, 1, 0)) checked_out,
    sum(seconds) seconds
from dws_session_1d lateral view explode(array(1, 7, 30)) periods as recent_days
where dt between date_sub('${date}', 29) and '${date}' and datediff('${date}', dt) < recent_days
group by recent_days, nvl(channel, '未知');

insert overwrite table ads_retention
select * from ads_retention where dt <> '${date}'
union all
select '${date}' dt, u.joined_on, datediff('${date}', u.joined_on) days_later, count(*) joined,
    count(s.user_id) came_back, cast(count(s.user_id) * 100 / count(*) as decimal(5, 2)) percent
from dim_user_zip u
left join (select distinct user_id from dws_session_1d where dt = '${date}') s on u.id = s.user_id
where u.end_date = '9999-12-31' and datediff('${date}', u.joined_on) between 1 and 7
group by u.joined_on;
