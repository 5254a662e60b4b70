{# Whether `batch` still owes a partition that its census lacks, because an unauthorized revision left it out. #}
exists (
    {% include 'gate/still_owed.sql' %}

    except
    select partition_key from {{ ledger }}.census where gate_run_id = batch.census_run_id and batch_id = batch.batch_id
)
