use box_office;

create table if not exists top_films (day string, district string, place int, title string, seats bigint)
partitioned by (dt string) row format delimited fields terminated by '\t' location '/reports/top_films';

insert overwrite table top_films partition (dt = '${date}')
select '${date}', district, place, title, seats
from (
    select c.district, f.title, sum(b.seats) as seats,
           row_number() over (partition by c.district order by sum(b.seats) desc, f.title) as place
    from bookings b
    join cinemas c on c.id = b.cinema_id
    join films f on f.id = b.film_id
    where to_date(b.shown_at) = '${date}'
    group by c.district, f.title
) ranked
where place <= 2;
