{% include 'reporting/batches_in_question.sql' %}

select
    reason,
    count(*) as findings,
    count(*) filter (where (delivery_deadline <= now()) is not false) as overdue
from open_findings
where not waiting and (partition_key = '' or ({% include 'reporting/in_scope.sql' %}))
group by reason
order by reason;
