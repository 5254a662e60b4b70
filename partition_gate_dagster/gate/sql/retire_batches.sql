-- Retire each batch that is neither declared nor landed, holds nothing, and owes nothing: a mistyped id, say.
-- What its authorized manifest declared is owed until another batch publishes it, so deleting a manifest hides no gap.
insert into {{ ledger }}.retirement (judgement_id)
select batch.judgement_id
from {{ ledger }}.batch_status as batch
where
    batch.feed = {{ feed }}
    and batch.batch_id is not null
    and batch.batch_id <> all({{ present_batch_ids }}::text[])
    and {% include 'gate/holds_nothing.sql' %}

    {% if delivery %}
    -- Another feed of the delivery that has published some of it, and is refused, may be waiting for this one.
    and batch.batch_id not in (
        select sibling.batch_id
        from {{ ledger }}.batch_status as sibling
        inner join {{ ledger }}.feed on sibling.feed = feed.feed
        where feed.settings ->> 'delivery' = {{ delivery }} and sibling.final_decision = 'RECOVER' and exists (
            select from {{ ledger }}.published_partition as held
            where held.feed = sibling.feed and held.batch_id = sibling.batch_id
        )
    )
    {% endif %}
    and not exists (select from ({% include 'gate/still_owed.sql' %}) as still_owed);
