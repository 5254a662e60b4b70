{# Whether `batch` never went out, or is refused and has had all that went out replaced. #}
not exists (
    select from {{ ledger }}.released_batch
    where released_batch.feed = {{ feed }} and released_batch.batch_id = batch.batch_id and (
        batch.final_decision in ('PUBLISH', 'ADOPT') or exists (
            select from {{ ledger }}.published_partition as held
            where held.feed = {{ feed }} and held.batch_id = batch.batch_id
        )
    )
)
