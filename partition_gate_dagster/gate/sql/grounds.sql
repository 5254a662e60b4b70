{#
    A digest of what each batch of `judged` is judged on, as of its `clock`. `judged` has the batch's row of
    batch_census, `lines` its manifest, and `completions` the sum of its completions' hashes.
    Times count by how they compare and not by their values, because a view may compute them anew on each read.
#}
{% macro digest() %}sum(hashtextextended(row({{ caller() }})::text, 0)){% endmacro %}
{% set clock %}clock{% endset %}
measured as materialized (
    select census.*, judged.clock
    from {{ ledger }}.census
    inner join judged using (gate_run_id, batch_id)
    where gate_run_id = any(array(select gate_run_id from judged))
),

authorized as (
    select distinct on (batch_id) batch_id, manifest_created_at as authorized_created_at
    from {{ ledger }}.revision_authorization
    where feed = {{ feed }} and batch_id = any(array(select batch_id from judged))
    order by batch_id asc, authorization_id desc
),

ranked_lines as materialized (
    select
        *,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
        dense_rank() over (partition by batch_id order by manifest_created_at) as created_rank
    from lines
),

the_manifest as (
    select
        batch_id,
        {% call digest() %}
            partition_key, manifest_revision, expected_row_count, allow_empty, totals, delivery_deadline <= clock,
            manifest_created_at is null, created_rank, manifest_created_at > authorized_created_at
        {% endcall %} as digest
    from ranked_lines
    inner join (select batch_id, clock from judged) as judged using (batch_id)
    left join authorized using (batch_id)
    group by batch_id
),

the_ages as (
    select
        batch_id,
        {% call digest() %}
            partition_key, {% include 'gate/is_past_retention.sql' %}
            {% for limit in age_limits %}
            , newest_loaded_at < clock - {{ limit }}, completed_at < clock - {{ limit }}
            {% endfor %}
        {% endcall %} as digest
    from measured
    group by batch_id
),

the_rivals as (
    select
        measured.batch_id,
        {% call digest() %}
            rival.batch_id, rival.partition_key, rival.state, rival.row_count,
            line.manifest_created_at > rival.manifest_created_at, line.manifest_created_at < rival.manifest_created_at
        {% endcall %} as digest
    from measured
    inner join {{ ledger }}.published_partition as rival
        on measured.partition_key = rival.partition_key and measured.batch_id <> rival.batch_id
    left join ranked_lines as line on measured.batch_id = line.batch_id and measured.partition_key = line.partition_key
    where rival.feed = {{ feed }} and rival.partition_key = any(array(select distinct partition_key from measured))
    group by measured.batch_id
),

the_rulings as (
    {% include 'gate/rulings.sql' %}
),

grounds as (
    select
        batch_id,
        md5(row(
            the_manifest.digest,
            (select {% call digest() %}partition_key{% endcall %} from ranked_lines as line where line.batch_id is null),
            coalesce(completions.digest, 0),
            the_ages.digest,
            the_rivals.digest,
            extract(epoch from the_rulings.ruled_at),
            -- Each erasure, and each mending after a restore, is a publication with no run.
            (select max(publication_id) from {{ ledger }}.publication where feed = {{ feed }} and gate_run_id is null)
            {% if settings.key_scope == 'feed' or settings.min_volume %}
            -- Any other batch can hold one of its keys, and any waiver can change its usual size.
            , (select max(waiver_id) from {{ ledger }}.waiver where feed = {{ feed }}), (
                select publication.publication_id
                from {{ ledger }}.publication
                where publication.feed = {{ feed }} and exists (
                    select from {{ ledger }}.partition_change as changed
                    where changed.publication_id = publication.publication_id and changed.batch_id <> judged.batch_id
                    offset 0
                )
                order by publication.publication_id desc
                limit 1
            )
            {% endif %}
        )::text) as grounds
    from judged
    left join the_manifest using (batch_id)
    left join completions using (batch_id)
    left join the_ages using (batch_id)
    left join the_rivals using (batch_id)
    left join the_rulings using (batch_id)
)
