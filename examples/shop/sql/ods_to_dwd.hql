-- Cleans the day's orders and events. Events come up to a day late, so the day before is written again.
use shop;
set hive.exec.dynamic.partition.mode=nonstrict;
create temporary function json_items as 'com.example.shop.ExplodeJsonArray';

-- An order's discount is shared by amount. Its first item takes what rounding leaves over.
insert overwrite table dwd_order_item partition (dt = '${date}')
select id, order_id, user_id, sku_id, quantity, list_amount,
    if(place = 1, share + discount - sum(share) over (partition by order_id), share), cast(created_at as timestamp)
from (
    select i.*, o.user_id, nvl(o.discount, 0) discount,
        round(nvl(o.discount, 0) * i.list_amount / (o.amount + nvl(o.discount, 0)), 2) share,
        row_number() over (partition by i.order_id order by i.id) place
    from (select *, cast(quantity * price as decimal(16, 2)) list_amount from ods_order_item where dt = '${date}') i
    join (select * from ods_order_info where dt = '${date}') o on i.order_id = o.id
) shared;

-- Only the days that have a changed order are rewritten.
with changed as (
    select o.id, o.user_id, p.region, o.status, o.amount, o.remark, cast(o.created_at as timestamp) ordered_at,
        s.paid_at, s.shipped_at, s.finished_at, s.cancelled_at, substr(o.created_at, 1, 10) dt
    from (select * from ods_order_info where dt = '${date}') o
    left join (select * from ods_province where dt = '${date}') p on o.province_id = p.id
    left join (
        select order_id,
            cast(max(if(status = 'paid', created_at, null)) as timestamp) paid_at,
            cast(max(if(status = 'shipped', created_at, null)) as timestamp) shipped_at,
            cast(max(if(status = 'finished', created_at, null)) as timestamp) finished_at,
            cast(max(if(status = 'cancelled', created_at, null)) as timestamp) cancelled_at
        from ods_order_status_log where dt = '${date}' group by order_id
    ) s on o.id = s.order_id
),
known as (
    select * from dwd_order_acc a
    where a.dt in (select substr(o.created_at, 1, 10) from ods_order_info o where o.dt = '${date}')
)
insert overwrite table dwd_order_acc partition (dt)
select nvl(c.id, k.id), nvl(c.user_id, k.user_id), nvl(c.region, k.region), nvl(c.status, k.status),
    nvl(c.amount, k.amount), nvl(c.remark, k.remark), nvl(c.ordered_at, k.ordered_at), nvl(c.paid_at, k.paid_at),
    nvl(c.shipped_at, k.shipped_at), nvl(c.finished_at, k.finished_at), nvl(c.cancelled_at, k.cancelled_at),
    nvl(c.dt, k.dt)
from known k full outer join changed c on k.id = c.id;

-- A session ends after half an hour without a page, or at midnight.
with parsed as (
    select distinct
        cast(get_json_object(line, '$.id') as bigint) id,
        get_json_object(line, '$.common.device') device,
        cast(get_json_object(line, '$.common.user') as bigint) user_id,
        get_json_object(line, '$.common.channel') channel,
        get_json_object(line, '$.page.name') page,
        get_json_object(line, '$.page.item') item,
        cast(get_json_object(line, '$.page.seconds') as int) seconds,
        cast(get_json_object(line, '$.ts') as bigint) ts,
        get_json_object(line, '$.actions') actions
    from ods_log where dt between '${date-1}' and '${date}'
),
dated as (select *, from_unixtime(ts div 1000, 'yyyy-MM-dd') dt from parsed where id is not null),
marked as (
    select *, if(ts - lag(ts, 1, 0) over (partition by device, dt order by ts, id) > 30 * 60 * 1000, ts, null) began
    from dated where dt >= '${date-1}'
)
insert overwrite table dwd_page_view partition (dt)
select id, concat(device, '-', last_value(began, true) over (partition by device, dt order by ts, id)),
    device, user_id, channel, page, item, seconds, ts, actions, dt
from marked;

insert overwrite table dwd_action partition (dt)
select id, session_id, get_json_object(action, '$.kind'), cast(get_json_object(action, '$.sku') as bigint),
    get_json_object(action, '$.from'), ts, dt
from dwd_page_view lateral view json_items(actions) exploded as action
where dt between '${date-1}' and '${date}' and actions is not null;
