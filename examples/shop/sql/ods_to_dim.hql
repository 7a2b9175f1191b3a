-- Takes the day's snapshot of the goods, and extends the users' history.
use shop;

insert overwrite table dim_sku partition (dt = '${date}')
select s.id, s.name, s.brand, s.price, c.name, d.name, split(s.tags, ',')
from (select * from ods_sku where dt = '${date}') s
left join (select * from ods_category where dt = '${date}') c on s.category_id = c.id
left join (select * from ods_category where dt = '${date}') d on c.parent_id = d.id;

with changed as (
    select id, nick_name, concat(substr(phone, 1, 3), '****', substr(phone, -4)) phone, level,
        substr(created_at, 1, 10) joined_on
    from ods_user_info where dt = '${date}'
),
-- The history as it was last night, so that this night can be run again.
history as (
    select id, nick_name, phone, level, joined_on, start_date,
        if(end_date >= cast(date_sub('${date}', 1) as string), '9999-12-31', end_date) end_date
    from dim_user_zip where start_date < '${date}'
)
insert overwrite table dim_user_zip
select h.id, h.nick_name, h.phone, h.level, h.joined_on, h.start_date,
    if(c.id is not null and h.end_date = '9999-12-31', cast(date_sub('${date}', 1) as string), h.end_date) end_date
from history h left join changed c on h.id = c.id
union all
select id, nick_name, phone, level, joined_on, '${date}' start_date, '9999-12-31' end_date from changed;
