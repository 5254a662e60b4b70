-- PostgreSQL database dump

SELECT pg_catalog.set_config('search_path', '', false);

CREATE SCHEMA lake_analytics_partition_gate;

CREATE FUNCTION lake_analytics_partition_gate.partition_key(tenant_id text, business_date date) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (COALESCE(encode(date_send(business_date), 'hex'::text), ''::text) || COALESCE(CASE WHEN (octet_length(tenant_id) > 500) THEN ('#'::text || md5(tenant_id)) ELSE ('/'::text || tenant_id) END, ''::text));

CREATE FUNCTION lake_analytics_partition_gate.refuse_rewrite() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    raise exception 'the ledger is append-only: % on % is refused', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end
$$;

CREATE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
declare
    is_pruning boolean;
begin
    execute format('select exists(select from %I.pruning where pruned_at = now())', tg_table_schema) into is_pruning;
    if tg_op = 'DELETE' and is_pruning then
        return null;
    end if;
    raise exception 'the ledger is append-only: % on % is refused', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end
$$;

CREATE TABLE lake_analytics_partition_gate.acceptance (
    finding_id bigint NOT NULL,
    accepted_by text NOT NULL,
    waiver_id bigint,
    CONSTRAINT acceptance_accepted_by_check CHECK ((accepted_by = ANY (ARRAY['waiver'::text, 'on_stale'::text, 'earlier publication'::text, 'adoption'::text, 'tolerance'::text]))),
    CONSTRAINT acceptance_check CHECK (((accepted_by = 'waiver'::text) = (waiver_id IS NOT NULL)))
);

CREATE TABLE lake_analytics_partition_gate.adoption (
    gate_run_id text NOT NULL,
    adopted_to date NOT NULL,
    adopted_by text NOT NULL,
    reason text NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.alert (
    alert_id bigint NOT NULL,
    feed text NOT NULL,
    batch_id text,
    destination text NOT NULL,
    told text NOT NULL,
    waiver_ids bigint[] NOT NULL,
    sent_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    CONSTRAINT alert_told_check CHECK ((told = ANY (ARRAY['RECOVER'::text, 'HOLD'::text, 'REJECT_MANIFEST'::text, 'UNKNOWN'::text, 'resolved'::text])))
);

ALTER TABLE lake_analytics_partition_gate.alert ALTER COLUMN alert_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.alert_alert_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lake_analytics_partition_gate.alert_failure (
    feed text NOT NULL,
    destination text NOT NULL,
    subject text NOT NULL,
    error text NOT NULL,
    failed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.authorized_partition (
    authorization_id bigint NOT NULL,
    tenant_id text NOT NULL,
    business_date date NOT NULL,
    expected_row_count bigint NOT NULL,
    allow_empty boolean NOT NULL,
    manifest_created_at timestamp with time zone,
    gate_run_id text,
    totals jsonb
);

CREATE TABLE lake_analytics_partition_gate.batch_census (
    gate_run_id text NOT NULL,
    batch_id text NOT NULL,
    measured_at timestamp with time zone NOT NULL,
    has_manifest boolean NOT NULL,
    manifest_revision text,
    manifest_created_at timestamp with time zone,
    manifest_digest numeric NOT NULL,
    completions_digest numeric NOT NULL,
    newest_at timestamp with time zone,
    freshness text NOT NULL,
    first_deadline timestamp with time zone,
    first_business_date date,
    last_business_date date,
    partition_count bigint NOT NULL,
    expected_row_count numeric NOT NULL,
    observed_row_count numeric NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.batch_publication (
    publication_id bigint NOT NULL,
    feed text NOT NULL,
    batch_id text NOT NULL,
    gate_run_id text NOT NULL,
    whole boolean NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.gate_run (
    gate_run_id text NOT NULL,
    feed text NOT NULL,
    command text NOT NULL,
    audit_only boolean NOT NULL,
    automatic boolean NOT NULL,
    gate_sql_revision text NOT NULL,
    plan jsonb NOT NULL,
    database_role text DEFAULT SESSION_USER NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    CONSTRAINT gate_run_command_check CHECK ((command = ANY (ARRAY['run'::text, 'sweep'::text, 'adopt'::text])))
);

CREATE TABLE lake_analytics_partition_gate.judgement (
    judgement_id bigint NOT NULL,
    gate_run_id text NOT NULL,
    feed text NOT NULL,
    batch_id text,
    manifest_revision text,
    manifest_verdict text NOT NULL,
    freshness_verdict text NOT NULL,
    completeness_verdict text NOT NULL,
    rows_verdict text NOT NULL,
    final_decision text NOT NULL,
    problems text[] NOT NULL,
    judged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    CONSTRAINT judgement_final_decision_check CHECK ((final_decision = ANY (ARRAY['PUBLISH'::text, 'ADOPT'::text, 'RECOVER'::text, 'HOLD'::text, 'REJECT_MANIFEST'::text, 'UNKNOWN'::text])))
);

CREATE TABLE lake_analytics_partition_gate.published_partition (
    feed text NOT NULL,
    batch_id text NOT NULL,
    partition_key text NOT NULL,
    tenant_id text,
    business_date date,
    state text NOT NULL,
    row_count bigint NOT NULL,
    fingerprint numeric NOT NULL,
    freshness text NOT NULL,
    manifest_revision text,
    manifest_created_at timestamp with time zone,
    publication_id bigint NOT NULL,
    confirmed_by bigint NOT NULL,
    published_at timestamp with time zone NOT NULL,
    exclusive boolean NOT NULL,
    CONSTRAINT published_partition_state_check CHECK ((state = ANY (ARRAY['published'::text, 'waived'::text, 'adopted'::text, 'withdrawn'::text])))
);

CREATE VIEW lake_analytics_partition_gate.released_batch AS
 SELECT batch_publication.feed,
    batch_publication.batch_id
   FROM lake_analytics_partition_gate.batch_publication
UNION ALL
 SELECT published_partition.feed,
    published_partition.batch_id
   FROM lake_analytics_partition_gate.published_partition;

CREATE VIEW lake_analytics_partition_gate.binding_judgement AS
 SELECT judgement.judgement_id,
    judgement.gate_run_id,
    judgement.feed,
    judgement.batch_id,
    judgement.manifest_revision,
    judgement.manifest_verdict,
    judgement.freshness_verdict,
    judgement.completeness_verdict,
    judgement.rows_verdict,
    judgement.final_decision,
    judgement.problems,
    judgement.judged_at
   FROM (lake_analytics_partition_gate.judgement
     JOIN lake_analytics_partition_gate.gate_run ON ((judgement.gate_run_id = gate_run.gate_run_id)))
  WHERE ((NOT gate_run.audit_only) OR (NOT (EXISTS ( SELECT
           FROM lake_analytics_partition_gate.released_batch
          WHERE ((released_batch.feed = judgement.feed) AND (released_batch.batch_id = judgement.batch_id))
         OFFSET 0))));

CREATE TABLE lake_analytics_partition_gate.feed (
    feed text NOT NULL,
    published_relation text NOT NULL,
    settings jsonb NOT NULL,
    surveyed_at timestamp with time zone,
    project text,
    landing_relation text,
    last_publication_id bigint
);

CREATE TABLE lake_analytics_partition_gate.partition_change (
    publication_id bigint NOT NULL,
    batch_id text NOT NULL,
    tenant_id text,
    business_date date,
    change text NOT NULL,
    row_count bigint NOT NULL,
    fingerprint numeric NOT NULL,
    cause text,
    rows_removed bigint DEFAULT 0 NOT NULL,
    CONSTRAINT partition_change_cause_check CHECK ((cause = ANY (ARRAY['corrected'::text, 'restated'::text, 'dropped'::text, 'withdraw'::text, 'erase'::text, 'lost'::text, 'found'::text]))),
    CONSTRAINT partition_change_change_check CHECK ((change = ANY (ARRAY['written'::text, 'withdrawn'::text])))
);

CREATE TABLE lake_analytics_partition_gate.publication (
    publication_id bigint NOT NULL,
    feed text NOT NULL,
    gate_run_id text,
    evidence_digest text,
    columns jsonb,
    published_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.retirement (
    judgement_id bigint NOT NULL,
    retired_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.seal (
    gate_run_id text NOT NULL,
    evidence text NOT NULL,
    evidence_digest text NOT NULL,
    sealed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE VIEW lake_analytics_partition_gate.batch_status AS
 SELECT newest.judgement_id,
    newest.gate_run_id,
    newest.feed,
    newest.batch_id,
    newest.manifest_revision,
    newest.manifest_verdict,
    newest.freshness_verdict,
    newest.completeness_verdict,
    newest.rows_verdict,
    newest.final_decision,
    newest.problems,
    newest.judged_at,
    gate_run.audit_only,
    seal.evidence,
    ( SELECT earlier.gate_run_id
           FROM (lake_analytics_partition_gate.binding_judgement earlier
             JOIN lake_analytics_partition_gate.batch_census ON (((earlier.gate_run_id = batch_census.gate_run_id) AND (earlier.batch_id = batch_census.batch_id))))
          WHERE ((earlier.feed = newest.feed) AND (earlier.batch_id = newest.batch_id))
          ORDER BY earlier.judgement_id DESC
         LIMIT 1) AS census_run_id,
    ((newest.final_decision <> ALL (ARRAY['UNKNOWN'::text, 'REJECT_MANIFEST'::text])) AND (NOT (EXISTS ( SELECT
           FROM (lake_analytics_partition_gate.binding_judgement earlier
             JOIN lake_analytics_partition_gate.gate_run earlier_run ON ((earlier.gate_run_id = earlier_run.gate_run_id)))
          WHERE ((earlier.feed = newest.feed) AND (earlier.batch_id = newest.batch_id) AND (NOT earlier_run.automatic)))))) AS may_wait,
    ((newest.final_decision = ANY (ARRAY['PUBLISH'::text, 'ADOPT'::text])) AND (EXISTS ( SELECT
           FROM lake_analytics_partition_gate.batch_publication published
          WHERE ((published.feed = newest.feed) AND (published.batch_id = newest.batch_id) AND (published.gate_run_id = newest.gate_run_id) AND published.whole AND (NOT (EXISTS ( SELECT
                   FROM (lake_analytics_partition_gate.publication later
                     JOIN lake_analytics_partition_gate.partition_change ON ((later.publication_id = partition_change.publication_id)))
                  WHERE ((later.feed = newest.feed) AND (later.gate_run_id IS NULL) AND (later.publication_id > published.publication_id) AND (partition_change.batch_id = newest.batch_id) AND (partition_change.cause IS DISTINCT FROM 'erase'::text))))))))) AS published_whole
   FROM (((( SELECT DISTINCT ON (binding_judgement.feed, binding_judgement.batch_id) binding_judgement.judgement_id,
            binding_judgement.gate_run_id,
            binding_judgement.feed,
            binding_judgement.batch_id,
            binding_judgement.manifest_revision,
            binding_judgement.manifest_verdict,
            binding_judgement.freshness_verdict,
            binding_judgement.completeness_verdict,
            binding_judgement.rows_verdict,
            binding_judgement.final_decision,
            binding_judgement.problems,
            binding_judgement.judged_at
           FROM lake_analytics_partition_gate.binding_judgement
          ORDER BY binding_judgement.feed, binding_judgement.batch_id, binding_judgement.judgement_id DESC) newest
     JOIN lake_analytics_partition_gate.gate_run ON ((newest.gate_run_id = gate_run.gate_run_id)))
     JOIN lake_analytics_partition_gate.feed ON ((newest.feed = feed.feed)))
     LEFT JOIN lake_analytics_partition_gate.seal ON ((newest.gate_run_id = seal.gate_run_id)))
  WHERE (((newest.batch_id IS NOT NULL) OR (newest.judged_at >= feed.surveyed_at)) AND (NOT (EXISTS ( SELECT
           FROM lake_analytics_partition_gate.retirement
          WHERE (retirement.judgement_id = newest.judgement_id)))));

CREATE TABLE lake_analytics_partition_gate.census (
    gate_run_id text NOT NULL,
    batch_id text NOT NULL,
    partition_key text NOT NULL,
    tenant_id text,
    business_date date,
    declared boolean NOT NULL,
    expected_row_count bigint,
    allow_empty boolean,
    manifest_owner text,
    manifest_created_at timestamp with time zone,
    delivery_deadline timestamp with time zone,
    observed_row_count bigint NOT NULL,
    fingerprint numeric NOT NULL,
    newest_loaded_at timestamp with time zone,
    completed_at timestamp with time zone,
    freshness text NOT NULL,
    declared_totals jsonb,
    observed_totals jsonb
);

CREATE TABLE lake_analytics_partition_gate.dagster_day (
    feed text NOT NULL,
    shown_in text NOT NULL,
    business_date date NOT NULL,
    version text NOT NULL,
    partitions jsonb NOT NULL,
    judged_count integer NOT NULL,
    failing_count integer NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.dagster_step (
    instance_id text NOT NULL,
    run_id text NOT NULL,
    work text NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.erasure (
    erasure_id bigint NOT NULL,
    feed text NOT NULL,
    tenant_id text NOT NULL,
    row_count bigint NOT NULL,
    erased_by text NOT NULL,
    reason text NOT NULL,
    database_role text DEFAULT SESSION_USER NOT NULL,
    erased_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

ALTER TABLE lake_analytics_partition_gate.erasure ALTER COLUMN erasure_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.erasure_erasure_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lake_analytics_partition_gate.excuse (
    gate_run_id text NOT NULL,
    batch_id text NOT NULL,
    partition_key text NOT NULL,
    why text NOT NULL,
    CONSTRAINT excuse_why_check CHECK ((why = ANY (ARRAY['settled'::text, 'superseded'::text, 'kept'::text])))
);

CREATE TABLE lake_analytics_partition_gate.finding (
    finding_id bigint NOT NULL,
    gate_run_id text NOT NULL,
    batch_id text,
    tenant_id text,
    business_date date,
    verdict text NOT NULL,
    reason text NOT NULL,
    severity text NOT NULL,
    expected_row_count bigint,
    observed_row_count bigint,
    detail text,
    overdue boolean NOT NULL,
    published_before boolean DEFAULT false NOT NULL,
    CONSTRAINT finding_severity_check CHECK ((severity = ANY (ARRAY['warn'::text, 'error'::text, 'fail'::text]))),
    CONSTRAINT finding_verdict_check CHECK ((verdict = ANY (ARRAY['manifest'::text, 'freshness'::text, 'completeness'::text, 'rows'::text])))
);

ALTER TABLE lake_analytics_partition_gate.finding ALTER COLUMN finding_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.finding_finding_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lake_analytics_partition_gate.waiver (
    waiver_id bigint NOT NULL,
    feed text NOT NULL,
    batch_id text NOT NULL,
    manifest_revision text,
    waived_by text NOT NULL,
    reason text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    database_role text DEFAULT SESSION_USER NOT NULL,
    waived_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.waiver_revocation (
    waiver_id bigint NOT NULL,
    revoked_by text NOT NULL,
    reason text NOT NULL,
    database_role text DEFAULT SESSION_USER NOT NULL,
    revoked_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE VIEW lake_analytics_partition_gate.waiver_status AS
 SELECT waiver.waiver_id,
    waiver.feed,
    waiver.batch_id,
    waiver.manifest_revision,
    waiver.waived_by,
    waiver.reason,
    waiver.expires_at,
    waiver.database_role,
    waiver.waived_at,
    revocation.revoked_by,
    revocation.revoked_at,
    LEAST(waiver.expires_at, revocation.revoked_at) AS ends_at,
        CASE
            WHEN (revocation.waiver_id IS NOT NULL) THEN 'revoked'::text
            WHEN (waiver.expires_at <= now()) THEN 'expired'::text
            ELSE 'active'::text
        END AS state
   FROM (lake_analytics_partition_gate.waiver
     LEFT JOIN lake_analytics_partition_gate.waiver_revocation revocation ON ((waiver.waiver_id = revocation.waiver_id)));

CREATE VIEW lake_analytics_partition_gate.finding_status AS
 SELECT finding.finding_id,
    finding.gate_run_id,
    finding.batch_id,
    finding.tenant_id,
    finding.business_date,
    finding.verdict,
    finding.reason,
    finding.severity,
    finding.expected_row_count,
    finding.observed_row_count,
    finding.detail,
    finding.overdue,
    finding.published_before,
    acceptance.accepted_by,
    acceptance.waiver_id,
    ((acceptance.finding_id IS NULL) OR COALESCE((waiver.state <> 'active'::text), false)) AS is_open
   FROM ((lake_analytics_partition_gate.finding
     LEFT JOIN lake_analytics_partition_gate.acceptance ON ((finding.finding_id = acceptance.finding_id)))
     LEFT JOIN lake_analytics_partition_gate.waiver_status waiver ON ((acceptance.waiver_id = waiver.waiver_id)))
  WHERE ((finding.tenant_id IS NULL) OR (NOT (finding.tenant_id IN ( SELECT erasure.tenant_id
           FROM lake_analytics_partition_gate.erasure))) OR (NOT (EXISTS ( SELECT
           FROM (lake_analytics_partition_gate.erasure
             JOIN lake_analytics_partition_gate.gate_run ON ((erasure.feed = gate_run.feed)))
          WHERE ((gate_run.gate_run_id = finding.gate_run_id) AND (erasure.tenant_id = finding.tenant_id))))));

CREATE TABLE lake_analytics_partition_gate.finished_pruning (
    pruning_id bigint NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.intent (
    feed text NOT NULL,
    publication_id bigint NOT NULL,
    published_relation text NOT NULL,
    ticket text NOT NULL,
    batch_id text NOT NULL,
    tenant_id text,
    business_date text,
    writes boolean NOT NULL,
    record text NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.judged_completion (
    gate_run_id text NOT NULL,
    batch_id text NOT NULL,
    tenant_id text,
    business_date date,
    manifest_revision text,
    producer_complete boolean,
    declared_row_count bigint,
    completed_at timestamp with time zone
);

ALTER TABLE ONLY lake_analytics_partition_gate.judged_completion REPLICA IDENTITY FULL;

CREATE TABLE lake_analytics_partition_gate.judged_manifest (
    gate_run_id text NOT NULL,
    batch_id text,
    tenant_id text,
    business_date date,
    expected_row_count bigint,
    allow_empty boolean,
    manifest_revision text,
    manifest_owner text,
    manifest_created_at timestamp with time zone,
    delivery_deadline timestamp with time zone,
    totals jsonb
);

ALTER TABLE ONLY lake_analytics_partition_gate.judged_manifest REPLICA IDENTITY FULL;

ALTER TABLE lake_analytics_partition_gate.judgement ALTER COLUMN judgement_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.judgement_judgement_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lake_analytics_partition_gate.load_failure (
    feed text NOT NULL,
    batch_id text NOT NULL,
    tenant_id text NOT NULL,
    business_date date NOT NULL,
    error text NOT NULL,
    failed_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.migration (
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE VIEW lake_analytics_partition_gate.superseded_partition AS
 SELECT census.gate_run_id,
    census.batch_id,
    census.partition_key
   FROM (((lake_analytics_partition_gate.census
     JOIN lake_analytics_partition_gate.batch_census ON (((census.gate_run_id = batch_census.gate_run_id) AND (census.batch_id = batch_census.batch_id))))
     JOIN lake_analytics_partition_gate.gate_run ON ((census.gate_run_id = gate_run.gate_run_id)))
     JOIN lake_analytics_partition_gate.feed ON ((gate_run.feed = feed.feed)))
  WHERE (((feed.settings ->> 'overlap'::text) <> 'append'::text) AND ( SELECT ((NOT bool_or((holder.batch_id = census.batch_id))) AND bool_or(
                CASE
                    WHEN (((feed.settings ->> 'overlap'::text) = 'replace'::text) AND (holder.manifest_created_at <> census.manifest_created_at)) THEN (holder.manifest_created_at > LEAST(census.manifest_created_at, batch_census.measured_at))
                    ELSE ((holder.batch_id <> census.batch_id) AND (EXISTS ( SELECT
                       FROM (lake_analytics_partition_gate.partition_change went_out
                         JOIN lake_analytics_partition_gate.publication ON ((went_out.publication_id = publication.publication_id)))
                      WHERE ((publication.feed = feed.feed) AND (went_out.batch_id = census.batch_id) AND (went_out.business_date = census.business_date) AND ("left"(went_out.tenant_id, 100) = "left"(census.tenant_id, 100)) AND (went_out.tenant_id = census.tenant_id)))))
                END))
           FROM lake_analytics_partition_gate.published_partition holder
          WHERE ((holder.feed = feed.feed) AND (holder.partition_key = census.partition_key))));

CREATE VIEW lake_analytics_partition_gate.partition_status AS
 SELECT batch.feed,
    batch.batch_id,
    batch.final_decision,
    batch.gate_run_id,
    batch.census_run_id,
    batch.judged_at,
    batch.evidence,
    batch.problems,
    part.partition_key,
    part.tenant_id,
    part.business_date,
    part.declared,
    part.expected_row_count,
    part.observed_row_count,
    part.manifest_owner,
    part.manifest_created_at,
    part.delivery_deadline,
    part.newest_loaded_at,
    part.completed_at,
    part.manifest_revision,
    part.freshness,
    part.published_state,
    part.published_row_count,
    part.publication_id,
    part.published_at,
    part.reasons,
    part.batch_reasons,
    part.outcome,
    part.state,
    part.declared_totals,
    part.observed_totals,
    part.observed_fingerprint
   FROM (lake_analytics_partition_gate.batch_status batch
     CROSS JOIN LATERAL ( WITH measured AS (
                 SELECT census.gate_run_id,
                    census.batch_id,
                    census.partition_key,
                    census.tenant_id,
                    census.business_date,
                    census.declared,
                    census.expected_row_count,
                    census.allow_empty,
                    census.manifest_owner,
                    census.manifest_created_at,
                    census.delivery_deadline,
                    census.observed_row_count,
                    census.fingerprint,
                    census.newest_loaded_at,
                    census.completed_at,
                    census.freshness,
                    census.declared_totals,
                    census.observed_totals
                   FROM lake_analytics_partition_gate.census
                  WHERE ((census.gate_run_id = batch.census_run_id) AND (census.batch_id = batch.batch_id) AND ((census.tenant_id IN ( SELECT erasure.tenant_id
                           FROM lake_analytics_partition_gate.erasure
                          WHERE (erasure.feed = batch.feed))) IS NOT TRUE))
                ), holding AS (
                 SELECT published_partition.feed,
                    published_partition.batch_id,
                    published_partition.partition_key,
                    published_partition.tenant_id,
                    published_partition.business_date,
                    published_partition.state,
                    published_partition.row_count,
                    published_partition.fingerprint,
                    published_partition.freshness,
                    published_partition.manifest_revision,
                    published_partition.manifest_created_at,
                    published_partition.publication_id,
                    published_partition.confirmed_by,
                    published_partition.published_at,
                    published_partition.exclusive
                   FROM lake_analytics_partition_gate.published_partition
                  WHERE ((published_partition.feed = batch.feed) AND (published_partition.batch_id = batch.batch_id))
                ), excused AS (
                 SELECT excuse.partition_key,
                    excuse.why
                   FROM lake_analytics_partition_gate.excuse
                  WHERE ((excuse.gate_run_id = batch.census_run_id) AND (excuse.batch_id = batch.batch_id))
                ), open_findings AS MATERIALIZED (
                 SELECT finding_status.tenant_id,
                    finding_status.business_date,
                    finding_status.reason
                   FROM lake_analytics_partition_gate.finding_status
                  WHERE ((finding_status.gate_run_id = batch.census_run_id) AND (finding_status.batch_id = batch.batch_id) AND finding_status.is_open)
                ), own AS (
                 SELECT open_findings.tenant_id,
                    open_findings.business_date,
                    array_agg(DISTINCT open_findings.reason) AS reasons
                   FROM open_findings
                  WHERE (open_findings.tenant_id IS NOT NULL)
                  GROUP BY open_findings.tenant_id, open_findings.business_date
                ), joined AS (
                 SELECT partition_key,
                    COALESCE(measured.tenant_id, holding.tenant_id) AS tenant_id,
                    COALESCE(measured.business_date, holding.business_date) AS business_date,
                    COALESCE(measured.declared, false) AS declared,
                    measured.expected_row_count,
                    measured.observed_row_count,
                    measured.manifest_owner,
                    measured.manifest_created_at,
                    measured.delivery_deadline,
                    measured.newest_loaded_at,
                    measured.completed_at,
                    COALESCE(holding.manifest_revision, batch.manifest_revision) AS manifest_revision,
                    COALESCE(holding.freshness, measured.freshness) AS freshness,
                    NULLIF(holding.state, 'withdrawn'::text) AS published_state,
                        CASE
                            WHEN (holding.state <> 'withdrawn'::text) THEN holding.row_count
                            ELSE NULL::bigint
                        END AS published_row_count,
                        CASE
                            WHEN (holding.state <> 'withdrawn'::text) THEN holding.publication_id
                            ELSE NULL::bigint
                        END AS publication_id,
                        CASE
                            WHEN (holding.state <> 'withdrawn'::text) THEN holding.published_at
                            ELSE NULL::timestamp with time zone
                        END AS published_at,
                    COALESCE(own.reasons,
                        CASE
                            WHEN (holding.state = 'withdrawn'::text) THEN '{WITHDRAWN}'::text[]
                            ELSE NULL::text[]
                        END, '{}'::text[]) AS reasons,
                    ARRAY( SELECT DISTINCT open_findings.reason
                           FROM open_findings
                          WHERE (open_findings.tenant_id IS NULL)
                          ORDER BY open_findings.reason) AS batch_reasons,
                    measured.declared_totals,
                    measured.observed_totals,
                    measured.fingerprint AS observed_fingerprint,
                    holding.state AS holding_state,
                    excused.why AS excuse
                   FROM (((measured
                     FULL JOIN own ON (((measured.tenant_id = own.tenant_id) AND (ARRAY[measured.business_date] = ARRAY[own.business_date]))))
                     FULL JOIN holding USING (partition_key))
                     FULL JOIN excused USING (partition_key))
                  WHERE ((measured.declared IS NOT NULL) OR (holding.state IS NOT NULL))
                ), judged AS (
                 SELECT joined.partition_key,
                    joined.tenant_id,
                    joined.business_date,
                    joined.declared,
                    joined.expected_row_count,
                    joined.observed_row_count,
                    joined.manifest_owner,
                    joined.manifest_created_at,
                    joined.delivery_deadline,
                    joined.newest_loaded_at,
                    joined.completed_at,
                    joined.manifest_revision,
                    joined.freshness,
                    joined.published_state,
                    joined.published_row_count,
                    joined.publication_id,
                    joined.published_at,
                    joined.reasons,
                    joined.batch_reasons,
                    joined.declared_totals,
                    joined.observed_totals,
                    joined.observed_fingerprint,
                    joined.holding_state,
                    joined.excuse,
                        CASE
                            WHEN (joined.holding_state = 'withdrawn'::text) THEN 'failed'::text
                            WHEN ((joined.holding_state IS NULL) AND (joined.partition_key IN ( SELECT superseded_partition.partition_key
                               FROM lake_analytics_partition_gate.superseded_partition
                              WHERE ((superseded_partition.gate_run_id = batch.census_run_id) AND (superseded_partition.batch_id = batch.batch_id))))) THEN 'superseded'::text
                            WHEN (joined.excuse = 'settled'::text) THEN
                            CASE
                                WHEN (joined.holding_state IS NULL) THEN 'superseded'::text
                                ELSE 'passed'::text
                            END
                            WHEN (batch.final_decision = 'UNKNOWN'::text) THEN 'failed'::text
                            WHEN (cardinality((joined.reasons || joined.batch_reasons)) = 0) THEN
                            CASE
                                WHEN ((joined.excuse = 'kept'::text) AND (joined.holding_state IS NULL)) THEN 'superseded'::text
                                ELSE 'passed'::text
                            END
                            WHEN (batch.may_wait AND (joined.delivery_deadline > now()) AND (joined.published_state IS NULL)) THEN 'waiting'::text
                            ELSE 'failed'::text
                        END AS outcome
                   FROM joined
                )
         SELECT judged.partition_key,
            judged.tenant_id,
            judged.business_date,
            judged.declared,
            judged.expected_row_count,
            judged.observed_row_count,
            judged.manifest_owner,
            judged.manifest_created_at,
            judged.delivery_deadline,
            judged.newest_loaded_at,
            judged.completed_at,
            judged.manifest_revision,
            judged.freshness,
            judged.published_state,
            judged.published_row_count,
            judged.publication_id,
            judged.published_at,
            judged.reasons,
            judged.batch_reasons,
            judged.outcome,
                CASE
                    WHEN (judged.holding_state = 'withdrawn'::text) THEN 'withdrawn'::text
                    WHEN (judged.outcome = 'failed'::text) THEN 'held'::text
                    WHEN (judged.outcome <> 'passed'::text) THEN judged.outcome
                    WHEN (judged.published_state IS NOT NULL) THEN judged.published_state
                    WHEN bool_or((judged.outcome = 'failed'::text)) OVER () THEN 'held'::text
                    ELSE 'waiting'::text
                END AS state,
            judged.declared_totals,
            judged.observed_totals,
            judged.observed_fingerprint
           FROM judged) part);

CREATE TABLE lake_analytics_partition_gate.pruned_run (
    gate_run_id text NOT NULL,
    pruning_id bigint NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.pruning (
    pruning_id bigint NOT NULL,
    feed text NOT NULL,
    older_than interval NOT NULL,
    database_role text DEFAULT SESSION_USER NOT NULL,
    pruned_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE lake_analytics_partition_gate.pruning ALTER COLUMN pruning_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.pruning_pruning_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lake_analytics_partition_gate.revision_authorization (
    authorization_id bigint NOT NULL,
    feed text NOT NULL,
    batch_id text NOT NULL,
    manifest_revision text NOT NULL,
    manifest_created_at timestamp with time zone,
    method text NOT NULL,
    authorized_by text,
    reason text,
    gate_run_id text,
    database_role text DEFAULT SESSION_USER NOT NULL,
    authorized_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    CONSTRAINT revision_authorization_check CHECK (((method = 'authorize'::text) = ((authorized_by IS NOT NULL) AND (reason IS NOT NULL)))),
    CONSTRAINT revision_authorization_method_check CHECK ((method = ANY (ARRAY['first seen'::text, 'latest'::text, 'authorize'::text])))
);

ALTER TABLE lake_analytics_partition_gate.revision_authorization ALTER COLUMN authorization_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.revision_authorization_authorization_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lake_analytics_partition_gate.withdrawal (
    withdrawal_id bigint NOT NULL,
    feed text NOT NULL,
    batch_id text NOT NULL,
    lifts boolean NOT NULL,
    withdrawn_by text NOT NULL,
    reason text NOT NULL,
    database_role text DEFAULT SESSION_USER NOT NULL,
    withdrawn_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.withdrawn_partition (
    withdrawal_id bigint NOT NULL,
    partition_key text NOT NULL,
    tenant_id text,
    business_date date,
    row_count bigint NOT NULL,
    fingerprint numeric NOT NULL,
    confirmed_by bigint NOT NULL
);

CREATE VIEW lake_analytics_partition_gate.standing_withdrawal AS
 SELECT withdrawal.feed,
    withdrawal.batch_id,
    withdrawal.withdrawn_by,
    withdrawal.reason,
    withdrawal.withdrawn_at,
    withdrawn.withdrawal_id,
    withdrawn.partition_key,
    withdrawn.tenant_id,
    withdrawn.business_date,
    withdrawn.row_count,
    withdrawn.fingerprint,
    withdrawn.confirmed_by
   FROM (lake_analytics_partition_gate.withdrawal
     JOIN lake_analytics_partition_gate.withdrawn_partition withdrawn ON ((withdrawal.withdrawal_id = withdrawn.withdrawal_id)))
  WHERE ((NOT withdrawal.lifts) AND (NOT (EXISTS ( SELECT
           FROM (lake_analytics_partition_gate.withdrawal lifting
             JOIN lake_analytics_partition_gate.withdrawn_partition lifted ON ((lifting.withdrawal_id = lifted.withdrawal_id)))
          WHERE (lifting.lifts AND (lifting.feed = withdrawal.feed) AND (lifting.batch_id = withdrawal.batch_id) AND (lifting.withdrawal_id > withdrawal.withdrawal_id) AND (lifted.partition_key = withdrawn.partition_key))))));

CREATE TABLE lake_analytics_partition_gate.take_back_alert (
    feed text NOT NULL,
    destination text NOT NULL,
    kind text NOT NULL,
    take_back_id bigint NOT NULL,
    sent_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    CONSTRAINT take_back_alert_kind_check CHECK ((kind = ANY (ARRAY['withdrawal'::text, 'lifting'::text, 'erasure'::text])))
);

CREATE TABLE lake_analytics_partition_gate.view_grant (
    view_name text NOT NULL,
    role text NOT NULL
);

CREATE TABLE lake_analytics_partition_gate.waived_finding (
    waiver_id bigint NOT NULL,
    finding_id bigint NOT NULL
);

ALTER TABLE lake_analytics_partition_gate.waiver ALTER COLUMN waiver_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.waiver_waiver_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE lake_analytics_partition_gate.withdrawal ALTER COLUMN withdrawal_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lake_analytics_partition_gate.withdrawal_withdrawal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (1, 'tenant_a', '2026-09-22', 2, false, '2026-12-29 02:12:40.212942+00', '20261229T031304Z-1bd4088f', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (1, 'tenant_b', '2026-09-22', 2, false, '2026-12-29 02:12:40.213261+00', '20261229T031304Z-1bd4088f', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (1, 'tenant_c', '2026-09-22', 2, false, '2026-12-29 02:12:40.213265+00', '20261229T031304Z-1bd4088f', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (1, 'tenant_zero', '2026-09-22', 0, true, '2026-12-29 02:12:40.213267+00', '20261229T031304Z-1bd4088f', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (2, 'tenant_a', '2026-09-22', 2, false, '2026-12-29 02:12:40.212942+00', '20261229T031332Z-08ec2438', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (2, 'tenant_b', '2026-09-22', 2, false, '2026-12-29 02:12:40.213261+00', '20261229T031332Z-08ec2438', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (2, 'tenant_c', '2026-09-22', 2, false, '2026-12-29 02:12:40.213265+00', '20261229T031332Z-08ec2438', NULL);
INSERT INTO lake_analytics_partition_gate.authorized_partition VALUES (2, 'tenant_zero', '2026-09-22', 0, true, '2026-12-29 02:12:40.213267+00', '20261229T031332Z-08ec2438', NULL);

INSERT INTO lake_analytics_partition_gate.batch_census VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', '2026-12-29 03:13:18.650247+00', true, 'r1', '2026-12-29 02:12:40.213267+00', -12962348924717477610, -2043918230915868809, '2026-12-29 03:10:40.22794+00', 'pass', '2026-12-29 04:12:40.211369+00', '2026-09-22', '2026-09-22', 4, 6, 6);
INSERT INTO lake_analytics_partition_gate.batch_census VALUES ('20261229T031332Z-08ec2438', '2026-09-23', '2026-12-29 03:13:44.714034+00', true, 'r1', '2026-12-29 02:12:40.213267+00', -12962348924717477610, -2043918230915868809, '2026-12-29 03:10:40.22794+00', 'pass', '2026-12-29 04:12:40.211369+00', '2026-09-22', '2026-09-22', 4, 6, 6);

INSERT INTO lake_analytics_partition_gate.batch_publication VALUES (1, 'items', '2026-09-23', '20261229T031304Z-1bd4088f', true);

INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', '00002621/tenant_a', 'tenant_a', '2026-09-22', true, 2, false, 'producer', '2026-12-29 02:12:40.212942+00', '2026-12-29 04:12:40.211369+00', 2, -13371221547519432673, '2026-12-29 03:10:40.22794+00', '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', '00002621/tenant_c', 'tenant_c', '2026-09-22', true, 2, false, 'producer', '2026-12-29 02:12:40.213265+00', '2026-12-29 04:12:40.211369+00', 2, 7790028926654529149, '2026-12-29 03:10:40.22794+00', '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', '00002621/tenant_b', 'tenant_b', '2026-09-22', true, 2, false, 'producer', '2026-12-29 02:12:40.213261+00', '2026-12-29 04:12:40.211369+00', 2, 7740734977518659791, '2026-12-29 03:10:40.22794+00', '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', '00002621/tenant_zero', 'tenant_zero', '2026-09-22', true, 0, true, 'producer', '2026-12-29 02:12:40.213267+00', '2026-12-29 04:12:40.211369+00', 0, 0, NULL, '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031332Z-08ec2438', '2026-09-23', '00002621/tenant_b', 'tenant_b', '2026-09-22', true, 2, false, 'producer', '2026-12-29 02:12:40.213261+00', '2026-12-29 04:12:40.211369+00', 2, 7740734977518659791, '2026-12-29 03:10:40.22794+00', '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031332Z-08ec2438', '2026-09-23', '00002621/tenant_a', 'tenant_a', '2026-09-22', true, 2, false, 'producer', '2026-12-29 02:12:40.212942+00', '2026-12-29 04:12:40.211369+00', 2, -13371221547519432673, '2026-12-29 03:10:40.22794+00', '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031332Z-08ec2438', '2026-09-23', '00002621/tenant_c', 'tenant_c', '2026-09-22', true, 2, false, 'producer', '2026-12-29 02:12:40.213265+00', '2026-12-29 04:12:40.211369+00', 2, 7790028926654529149, '2026-12-29 03:10:40.22794+00', '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);
INSERT INTO lake_analytics_partition_gate.census VALUES ('20261229T031332Z-08ec2438', '2026-09-23', '00002621/tenant_zero', 'tenant_zero', '2026-09-22', true, 0, true, 'producer', '2026-12-29 02:12:40.213267+00', '2026-12-29 04:12:40.211369+00', 0, 0, NULL, '2026-12-29 03:11:40.22794+00', 'pass', NULL, NULL);

INSERT INTO lake_analytics_partition_gate.feed VALUES ('items', 'analytics.published_items', '{"key": ["record_id"], "batch": "batch_id", "counts": "exact", "loader": null, "owners": {"consumer": [], "operator": [], "platform": [], "producer": []}, "tenant": "tenant_id", "totals": {}, "overlap": "refuse", "publish": "batch", "calendar": {"to": null, "from": null, "rolling": "365d"}, "days_off": [], "delivery": null, "evidence": "evidence", "fallback": null, "manifest": "expected_partitions", "on_stale": "hold", "timezone": "UTC", "due_every": null, "revisions": "first", "tolerance": null, "publish_as": "published_items", "completions": "delivery_completion", "business_date": "business_date", "freshness_per": "batch", "ungated_targets": [], "landing_retention": null, "require_completion": "zero"}', '2026-12-29 03:13:02.317009+00', 'my_project', 'landing.items', 1);
INSERT INTO lake_analytics_partition_gate.feed VALUES ('source_events', 'analytics.published_batch', '{"key": ["record_id"], "batch": "batch_id", "counts": "exact", "loader": null, "owners": {"consumer": [], "operator": [], "platform": [], "producer": []}, "tenant": "tenant_id", "totals": {}, "overlap": "refuse", "publish": "batch", "calendar": {"to": null, "from": null, "rolling": "365d"}, "days_off": [], "delivery": null, "evidence": "evidence", "fallback": null, "manifest": "expected_partitions", "on_stale": "hold", "timezone": "UTC", "due_every": null, "revisions": "first", "tolerance": null, "publish_as": "published_batch", "completions": "delivery_completion", "business_date": "business_date", "freshness_per": "batch", "ungated_targets": [], "landing_retention": null, "require_completion": "zero"}', '2026-12-29 03:13:30.840902+00', 'my_project', 'landing.source_events', NULL);

INSERT INTO lake_analytics_partition_gate.gate_run VALUES ('20261229T031304Z-1bd4088f', 'items', 'run', false, false, '00124b74253d2874', '{"settings": {"key": ["record_id"], "batch": "batch_id", "counts": "exact", "loader": null, "owners": {"consumer": [], "operator": [], "platform": [], "producer": []}, "tenant": "tenant_id", "totals": {}, "overlap": "refuse", "publish": "batch", "calendar": {"to": null, "from": null, "rolling": "365d"}, "days_off": [], "delivery": null, "evidence": "evidence", "fallback": null, "manifest": "expected_partitions", "on_stale": "hold", "timezone": "UTC", "due_every": null, "revisions": "first", "tolerance": null, "publish_as": "published_items", "completions": "delivery_completion", "business_date": "business_date", "freshness_per": "batch", "ungated_targets": [], "landing_retention": null, "require_completion": "zero"}, "thresholds": {"warn_after": 21600, "error_after": 28800}}', 'gate', '2026-12-29 03:13:04.189144+00');
INSERT INTO lake_analytics_partition_gate.gate_run VALUES ('20261229T031332Z-08ec2438', 'source_events', 'run', false, false, '09217577be9a0c56', '{"settings": {"key": ["record_id"], "batch": "batch_id", "counts": "exact", "loader": null, "owners": {"consumer": [], "operator": [], "platform": [], "producer": []}, "tenant": "tenant_id", "totals": {}, "overlap": "refuse", "publish": "batch", "calendar": {"to": null, "from": null, "rolling": "365d"}, "days_off": [], "delivery": null, "evidence": "evidence", "fallback": null, "manifest": "expected_partitions", "on_stale": "hold", "timezone": "UTC", "due_every": null, "revisions": "first", "tolerance": null, "publish_as": "published_batch", "completions": "delivery_completion", "business_date": "business_date", "freshness_per": "batch", "ungated_targets": [], "landing_retention": null, "require_completion": "zero"}, "thresholds": {"warn_after": 21600, "error_after": 28800}}', 'gate', '2026-12-29 03:13:32.935922+00');

INSERT INTO lake_analytics_partition_gate.intent VALUES ('source_events', 2, '"lake"."analytics"."published_batch"', '"lake"."analytics"."_gate_f5416c641dd89394_c036b70d7fdbc80e"', '2026-09-23', 'tenant_a', '2026-09-22', true, '-- This runs on the pin, which cannot see the run''s own census, so every value comes from the plan.
create temporary table gate_entries as
select *, "lake_analytics_partition_gate".partition_key(tenant_id, business_date) as partition_key
from json_to_recordset(''[{"batch_id": "2026-09-23", "tenant_id": "tenant_a", "business_date": "2026-09-22", "row_count": 2, "fingerprint": "-13371221547519432673", "state": "published", "freshness": "pass", "manifest_revision": "r1", "manifest_created_at": "2026-12-29 02:12:40.212942+00:00", "publication_id": null, "how": "written"}, {"batch_id": "2026-09-23", "tenant_id": "tenant_b", "business_date": "2026-09-22", "row_count": 2, "fingerprint": "7740734977518659791", "state": "published", "freshness": "pass", "manifest_revision": "r1", "manifest_created_at": "2026-12-29 02:12:40.213261+00:00", "publication_id": null, "how": "written"}, {"batch_id": "2026-09-23", "tenant_id": "tenant_c", "business_date": "2026-09-22", "row_count": 2, "fingerprint": "7790028926654529149", "state": "published", "freshness": "pass", "manifest_revision": "r1", "manifest_created_at": "2026-12-29 02:12:40.213265+00:00", "publication_id": null, "how": "written"}, {"batch_id": "2026-09-23", "tenant_id": "tenant_zero", "business_date": "2026-09-22", "row_count": 0, "fingerprint": "0", "state": "published", "freshness": "pass", "manifest_revision": "r1", "manifest_created_at": "2026-12-29 02:12:40.213267+00:00", "publication_id": null, "how": "written"}]'') as entries (
    batch_id text, tenant_id text, business_date date, how text, state text, row_count bigint, fingerprint numeric,
    freshness text, manifest_revision text, manifest_created_at timestamptz, publication_id bigint
);

create temporary table gate_removals as
select *, "lake_analytics_partition_gate".partition_key(tenant_id, business_date) as partition_key
from json_to_recordset(''[]'') as removals (
    batch_id text, tenant_id text, business_date date, cause text, rows bigint
);

analyze gate_entries, gate_removals;

insert into "lake_analytics_partition_gate".batch_publication (publication_id, feed, batch_id, gate_run_id, whole)
select 2, ''source_events'', key, ''20261229T031332Z-08ec2438'', value::boolean from json_each_text(''{"2026-09-23": true}'');

insert into "lake_analytics_partition_gate".excuse
select ''20261229T031332Z-08ec2438'', batch_id, "lake_analytics_partition_gate".partition_key(tenant_id, business_date), ''kept''
from json_to_recordset(''[]'') as kept (batch_id text, tenant_id text, business_date date);

insert into "lake_analytics_partition_gate".partition_change (
    publication_id, batch_id, tenant_id, business_date, change, row_count, fingerprint, cause, rows_removed
)
select
    2,
    batch_id,
    coalesce(written.tenant_id, gate_removals.tenant_id),
    coalesce(written.business_date, gate_removals.business_date),
    case when written.how is null then ''withdrawn'' else ''written'' end,
    coalesce(written.row_count, held.row_count, gate_removals.rows),
    coalesce(written.fingerprint, held.fingerprint, 0),
    case when written.how = ''found'' then ''found'' else gate_removals.cause end,
    coalesce(gate_removals.rows, 0)
from (select * from gate_entries where how <> ''confirmed'') as written
full join gate_removals using (batch_id, partition_key)
left join (
    select * from "lake_analytics_partition_gate".published_partition
    where feed = ''source_events'' and batch_id = any(array(select distinct batch_id from gate_removals))
) as held using (batch_id, partition_key);

delete from "lake_analytics_partition_gate".published_partition as held using gate_removals
where     held.feed = ''source_events''
    and held.batch_id = any(array(select distinct batch_id from gate_removals))
    and held.batch_id = gate_removals.batch_id
    and held.partition_key = gate_removals.partition_key
 and gate_removals.cause not in (''corrected'', ''withdraw'');

update "lake_analytics_partition_gate".published_partition as held set state = ''withdrawn'', row_count = 0, fingerprint = 0
from gate_removals
where     held.feed = ''source_events''
    and held.batch_id = any(array(select distinct batch_id from gate_removals))
    and held.batch_id = gate_removals.batch_id
    and held.partition_key = gate_removals.partition_key
 and gate_removals.cause = ''withdraw'';

-- A partition that is only confirmed keeps its publication, its time and the freshness that it went out with.
update "lake_analytics_partition_gate".published_partition as held set
    publication_id = coalesce(gate_entries.publication_id, 2),
    published_at = now(),
    freshness = gate_entries.freshness
from gate_entries
where
    held.feed = ''source_events''
    and held.batch_id = any(array(select distinct batch_id from gate_entries))
    and held.batch_id = gate_entries.batch_id
    and held.partition_key = gate_entries.partition_key
    and gate_entries.how <> ''confirmed'';

insert into "lake_analytics_partition_gate".published_partition (
    feed, batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, publication_id, confirmed_by, published_at, exclusive
)
select
    ''source_events'', batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, coalesce(publication_id, 2), 2, now(),
    true
from gate_entries
on conflict (feed, batch_id, partition_key) do update set
    state = excluded.state,
    row_count = excluded.row_count,
    fingerprint = excluded.fingerprint,
    manifest_revision = excluded.manifest_revision,
    manifest_created_at = excluded.manifest_created_at,
    confirmed_by = excluded.confirmed_by;

update "lake_analytics_partition_gate".feed set last_publication_id = 2
where feed = ''source_events'';

drop table gate_entries, gate_removals;');
INSERT INTO lake_analytics_partition_gate.intent VALUES ('items', 3, '"lake"."analytics"."published_items"', '"lake"."analytics"."_gate_72e266c03d29bb40_ede5b219f80f324f"', '2026-09-23', 'tenant_a', '2026-09-22', false, 'with recorded as (
    insert into "lake_analytics_partition_gate".withdrawal (feed, batch_id, lifts, withdrawn_by, reason)
    values (''items'', ''2026-09-23'', false, ''finance'', ''agreed with the producer'')
    returning withdrawal_id
)

insert into "lake_analytics_partition_gate".withdrawn_partition
select
    recorded.withdrawal_id,
    "lake_analytics_partition_gate".partition_key(listed.tenant_id, listed.business_date),
    listed.tenant_id,
    listed.business_date,
    coalesce(held.row_count, 0),
    coalesce(held.fingerprint, 0),
    coalesce(held.confirmed_by, 0)
from unnest(''{"2026-09-23"}''::text[], ''{"tenant_a"}''::text[], ''{"2026-09-22"}''::date[]) as listed (batch_id, tenant_id, business_date)
cross join recorded
left join "lake_analytics_partition_gate".published_partition as held
    on
        held.feed = ''items''
        and held.batch_id = ''2026-09-23''
        and held.partition_key = "lake_analytics_partition_gate".partition_key(listed.tenant_id, listed.business_date);;
-- This runs on the pin, which cannot see the run''s own census, so every value comes from the plan.
create temporary table gate_entries as
select *, "lake_analytics_partition_gate".partition_key(tenant_id, business_date) as partition_key
from json_to_recordset(''[]'') as entries (
    batch_id text, tenant_id text, business_date date, how text, state text, row_count bigint, fingerprint numeric,
    freshness text, manifest_revision text, manifest_created_at timestamptz, publication_id bigint
);

create temporary table gate_removals as
select *, "lake_analytics_partition_gate".partition_key(tenant_id, business_date) as partition_key
from json_to_recordset(''[{"batch_id": "2026-09-23", "tenant_id": "tenant_a", "business_date": "2026-09-22", "cause": "withdraw", "rows": 2}]'') as removals (
    batch_id text, tenant_id text, business_date date, cause text, rows bigint
);

analyze gate_entries, gate_removals;

insert into "lake_analytics_partition_gate".batch_publication (publication_id, feed, batch_id, gate_run_id, whole)
select 3, ''items'', key, null, value::boolean from json_each_text(''{}'');

insert into "lake_analytics_partition_gate".excuse
select null, batch_id, "lake_analytics_partition_gate".partition_key(tenant_id, business_date), ''kept''
from json_to_recordset(''[]'') as kept (batch_id text, tenant_id text, business_date date);

insert into "lake_analytics_partition_gate".partition_change (
    publication_id, batch_id, tenant_id, business_date, change, row_count, fingerprint, cause, rows_removed
)
select
    3,
    batch_id,
    coalesce(written.tenant_id, gate_removals.tenant_id),
    coalesce(written.business_date, gate_removals.business_date),
    case when written.how is null then ''withdrawn'' else ''written'' end,
    coalesce(written.row_count, held.row_count, gate_removals.rows),
    coalesce(written.fingerprint, held.fingerprint, 0),
    case when written.how = ''found'' then ''found'' else gate_removals.cause end,
    coalesce(gate_removals.rows, 0)
from (select * from gate_entries where how <> ''confirmed'') as written
full join gate_removals using (batch_id, partition_key)
left join (
    select * from "lake_analytics_partition_gate".published_partition
    where feed = ''items'' and batch_id = any(array(select distinct batch_id from gate_removals))
) as held using (batch_id, partition_key);

delete from "lake_analytics_partition_gate".published_partition as held using gate_removals
where     held.feed = ''items''
    and held.batch_id = any(array(select distinct batch_id from gate_removals))
    and held.batch_id = gate_removals.batch_id
    and held.partition_key = gate_removals.partition_key
 and gate_removals.cause not in (''corrected'', ''withdraw'');

update "lake_analytics_partition_gate".published_partition as held set state = ''withdrawn'', row_count = 0, fingerprint = 0
from gate_removals
where     held.feed = ''items''
    and held.batch_id = any(array(select distinct batch_id from gate_removals))
    and held.batch_id = gate_removals.batch_id
    and held.partition_key = gate_removals.partition_key
 and gate_removals.cause = ''withdraw'';

-- A partition that is only confirmed keeps its publication, its time and the freshness that it went out with.
update "lake_analytics_partition_gate".published_partition as held set
    publication_id = coalesce(gate_entries.publication_id, 3),
    published_at = now(),
    freshness = gate_entries.freshness
from gate_entries
where
    held.feed = ''items''
    and held.batch_id = any(array(select distinct batch_id from gate_entries))
    and held.batch_id = gate_entries.batch_id
    and held.partition_key = gate_entries.partition_key
    and gate_entries.how <> ''confirmed'';

insert into "lake_analytics_partition_gate".published_partition (
    feed, batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, publication_id, confirmed_by, published_at, exclusive
)
select
    ''items'', batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, coalesce(publication_id, 3), 3, now(),
    true
from gate_entries
on conflict (feed, batch_id, partition_key) do update set
    state = excluded.state,
    row_count = excluded.row_count,
    fingerprint = excluded.fingerprint,
    manifest_revision = excluded.manifest_revision,
    manifest_created_at = excluded.manifest_created_at,
    confirmed_by = excluded.confirmed_by;

update "lake_analytics_partition_gate".feed set last_publication_id = 3
where feed = ''items'';

drop table gate_entries, gate_removals;');

INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_a', '2026-09-22', 'r1', true, 2, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_b', '2026-09-22', 'r1', true, 2, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_c', '2026-09-22', 'r1', true, 2, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_zero', '2026-09-22', 'r1', true, 0, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_a', '2026-09-22', 'r1', true, 2, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_b', '2026-09-22', 'r1', true, 2, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_c', '2026-09-22', 'r1', true, 2, '2026-12-29 03:11:40.22794+00');
INSERT INTO lake_analytics_partition_gate.judged_completion VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_zero', '2026-09-22', 'r1', true, 0, '2026-12-29 03:11:40.22794+00');

INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_a', '2026-09-22', 2, false, 'r1', 'producer', '2026-12-29 02:12:40.212942+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_b', '2026-09-22', 2, false, 'r1', 'producer', '2026-12-29 02:12:40.213261+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_c', '2026-09-22', 2, false, 'r1', 'producer', '2026-12-29 02:12:40.213265+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031304Z-1bd4088f', '2026-09-23', 'tenant_zero', '2026-09-22', 0, true, 'r1', 'producer', '2026-12-29 02:12:40.213267+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_a', '2026-09-22', 2, false, 'r1', 'producer', '2026-12-29 02:12:40.212942+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_b', '2026-09-22', 2, false, 'r1', 'producer', '2026-12-29 02:12:40.213261+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_c', '2026-09-22', 2, false, 'r1', 'producer', '2026-12-29 02:12:40.213265+00', '2026-12-29 04:12:40.211369+00', NULL);
INSERT INTO lake_analytics_partition_gate.judged_manifest VALUES ('20261229T031332Z-08ec2438', '2026-09-23', 'tenant_zero', '2026-09-22', 0, true, 'r1', 'producer', '2026-12-29 02:12:40.213267+00', '2026-12-29 04:12:40.211369+00', NULL);

INSERT INTO lake_analytics_partition_gate.judgement OVERRIDING SYSTEM VALUE VALUES (1, '20261229T031304Z-1bd4088f', 'items', '2026-09-23', 'r1', 'pass', 'pass', 'pass', 'pass', 'PUBLISH', '{}', '2026-12-29 03:13:20.251754+00');
INSERT INTO lake_analytics_partition_gate.judgement OVERRIDING SYSTEM VALUE VALUES (2, '20261229T031332Z-08ec2438', 'source_events', '2026-09-23', 'r1', 'pass', 'pass', 'pass', 'pass', 'PUBLISH', '{}', '2026-12-29 03:13:46.930244+00');

INSERT INTO lake_analytics_partition_gate.migration VALUES ('0001_create_ledger', '2026-12-29 03:13:00.245598+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0002_create_status_views', '2026-12-29 03:13:00.339823+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0003_record_load_failures', '2026-12-29 03:13:00.361611+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0004_create_alerts', '2026-12-29 03:13:00.369179+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0005_record_causes', '2026-12-29 03:13:00.377749+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0006_define_what_stands', '2026-12-29 03:13:00.408741+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0007_record_pruning', '2026-12-29 03:13:00.448738+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0008_create_dagster_notes', '2026-12-29 03:13:00.466802+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0009_record_more_alerts', '2026-12-29 03:13:00.473103+00');
INSERT INTO lake_analytics_partition_gate.migration VALUES ('0010_record_intents', '2026-12-29 03:13:00.485137+00');

INSERT INTO lake_analytics_partition_gate.partition_change VALUES (1, '2026-09-23', 'tenant_a', '2026-09-22', 'written', 2, -13371221547519432673, NULL, 0);
INSERT INTO lake_analytics_partition_gate.partition_change VALUES (1, '2026-09-23', 'tenant_b', '2026-09-22', 'written', 2, 7740734977518659791, NULL, 0);
INSERT INTO lake_analytics_partition_gate.partition_change VALUES (1, '2026-09-23', 'tenant_c', '2026-09-22', 'written', 2, 7790028926654529149, NULL, 0);
INSERT INTO lake_analytics_partition_gate.partition_change VALUES (1, '2026-09-23', 'tenant_zero', '2026-09-22', 'written', 0, 0, NULL, 0);

INSERT INTO lake_analytics_partition_gate.publication VALUES (1, 'items', '20261229T031304Z-1bd4088f', 'aebacbd5ad13e1fdf708c50550b055d99a8e1383c41e975348c012754e21901d', '[{"name": "record_id", "type": "varchar", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "tenant_id", "type": "varchar", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "business_date", "type": "date", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "batch_id", "type": "varchar", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "amount", "type": "decimal(18,2)", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "loaded_at", "type": "timestamp(6) with time zone", "type_oid": null, "generated": false, "has_binary_form": true}]', '2026-12-29 03:13:20.46724+00');
INSERT INTO lake_analytics_partition_gate.publication VALUES (2, 'source_events', '20261229T031332Z-08ec2438', '4daa2024a35bc144a10f795937be80ff44430d20b7905759b59c486a6794a495', '[{"name": "record_id", "type": "varchar", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "tenant_id", "type": "varchar", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "business_date", "type": "date", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "batch_id", "type": "varchar", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "amount", "type": "decimal(18,2)", "type_oid": null, "generated": false, "has_binary_form": true}, {"name": "loaded_at", "type": "timestamp(6) with time zone", "type_oid": null, "generated": false, "has_binary_form": true}]', '2026-12-29 03:13:47.240552+00');
INSERT INTO lake_analytics_partition_gate.publication VALUES (3, 'items', NULL, NULL, '[]', '2026-12-29 03:13:53.031219+00');

INSERT INTO lake_analytics_partition_gate.published_partition VALUES ('items', '2026-09-23', '00002621/tenant_a', 'tenant_a', '2026-09-22', 'published', 2, -13371221547519432673, 'pass', 'r1', '2026-12-29 02:12:40.212942+00', 1, 1, '2026-12-29 03:13:24.682912+00', true);
INSERT INTO lake_analytics_partition_gate.published_partition VALUES ('items', '2026-09-23', '00002621/tenant_b', 'tenant_b', '2026-09-22', 'published', 2, 7740734977518659791, 'pass', 'r1', '2026-12-29 02:12:40.213261+00', 1, 1, '2026-12-29 03:13:24.682912+00', true);
INSERT INTO lake_analytics_partition_gate.published_partition VALUES ('items', '2026-09-23', '00002621/tenant_c', 'tenant_c', '2026-09-22', 'published', 2, 7790028926654529149, 'pass', 'r1', '2026-12-29 02:12:40.213265+00', 1, 1, '2026-12-29 03:13:24.682912+00', true);
INSERT INTO lake_analytics_partition_gate.published_partition VALUES ('items', '2026-09-23', '00002621/tenant_zero', 'tenant_zero', '2026-09-22', 'published', 0, 0, 'pass', 'r1', '2026-12-29 02:12:40.213267+00', 1, 1, '2026-12-29 03:13:24.682912+00', true);

INSERT INTO lake_analytics_partition_gate.revision_authorization OVERRIDING SYSTEM VALUE VALUES (1, 'items', '2026-09-23', 'r1', '2026-12-29 02:12:40.213267+00', 'first seen', NULL, NULL, '20261229T031304Z-1bd4088f', 'gate', '2026-12-29 03:13:19.928857+00');
INSERT INTO lake_analytics_partition_gate.revision_authorization OVERRIDING SYSTEM VALUE VALUES (2, 'source_events', '2026-09-23', 'r1', '2026-12-29 02:12:40.213267+00', 'first seen', NULL, NULL, '20261229T031332Z-08ec2438', 'gate', '2026-12-29 03:13:46.629081+00');

INSERT INTO lake_analytics_partition_gate.seal VALUES ('20261229T031304Z-1bd4088f', 'project/evidence/items/20261229T031304Z-1bd4088f', 'aebacbd5ad13e1fdf708c50550b055d99a8e1383c41e975348c012754e21901d', '2026-12-29 03:13:20.243796+00');
INSERT INTO lake_analytics_partition_gate.seal VALUES ('20261229T031332Z-08ec2438', 'project/evidence/source_events/20261229T031332Z-08ec2438', '4daa2024a35bc144a10f795937be80ff44430d20b7905759b59c486a6794a495', '2026-12-29 03:13:46.926543+00');

SELECT pg_catalog.setval('lake_analytics_partition_gate.alert_alert_id_seq', 1, false);

SELECT pg_catalog.setval('lake_analytics_partition_gate.erasure_erasure_id_seq', 1, false);

SELECT pg_catalog.setval('lake_analytics_partition_gate.finding_finding_id_seq', 1, false);

SELECT pg_catalog.setval('lake_analytics_partition_gate.judgement_judgement_id_seq', 2, true);

SELECT pg_catalog.setval('lake_analytics_partition_gate.pruning_pruning_id_seq', 1, false);

SELECT pg_catalog.setval('lake_analytics_partition_gate.revision_authorization_authorization_id_seq', 2, true);

SELECT pg_catalog.setval('lake_analytics_partition_gate.waiver_waiver_id_seq', 1, false);

SELECT pg_catalog.setval('lake_analytics_partition_gate.withdrawal_withdrawal_id_seq', 1, false);

ALTER TABLE ONLY lake_analytics_partition_gate.acceptance
    ADD CONSTRAINT acceptance_pkey PRIMARY KEY (finding_id);

ALTER TABLE ONLY lake_analytics_partition_gate.adoption
    ADD CONSTRAINT adoption_pkey PRIMARY KEY (gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.alert
    ADD CONSTRAINT alert_pkey PRIMARY KEY (alert_id);

ALTER TABLE ONLY lake_analytics_partition_gate.batch_census
    ADD CONSTRAINT batch_census_pkey PRIMARY KEY (gate_run_id, batch_id);

ALTER TABLE ONLY lake_analytics_partition_gate.batch_publication
    ADD CONSTRAINT batch_publication_pkey PRIMARY KEY (feed, batch_id, publication_id);

ALTER TABLE ONLY lake_analytics_partition_gate.census
    ADD CONSTRAINT census_pkey PRIMARY KEY (gate_run_id, batch_id, partition_key);

ALTER TABLE ONLY lake_analytics_partition_gate.dagster_day
    ADD CONSTRAINT dagster_day_pkey PRIMARY KEY (feed, shown_in, business_date);

ALTER TABLE ONLY lake_analytics_partition_gate.dagster_step
    ADD CONSTRAINT dagster_step_pkey PRIMARY KEY (instance_id, work, run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.erasure
    ADD CONSTRAINT erasure_pkey PRIMARY KEY (erasure_id);

ALTER TABLE ONLY lake_analytics_partition_gate.excuse
    ADD CONSTRAINT excuse_pkey PRIMARY KEY (gate_run_id, batch_id, partition_key);

ALTER TABLE ONLY lake_analytics_partition_gate.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (feed);

ALTER TABLE ONLY lake_analytics_partition_gate.finding
    ADD CONSTRAINT finding_pkey PRIMARY KEY (finding_id);

ALTER TABLE ONLY lake_analytics_partition_gate.finished_pruning
    ADD CONSTRAINT finished_pruning_pkey PRIMARY KEY (pruning_id);

ALTER TABLE ONLY lake_analytics_partition_gate.gate_run
    ADD CONSTRAINT gate_run_pkey PRIMARY KEY (gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.intent
    ADD CONSTRAINT intent_pkey PRIMARY KEY (feed);

ALTER TABLE ONLY lake_analytics_partition_gate.judgement
    ADD CONSTRAINT judgement_pkey PRIMARY KEY (judgement_id);

ALTER TABLE ONLY lake_analytics_partition_gate.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (name);

ALTER TABLE ONLY lake_analytics_partition_gate.pruned_run
    ADD CONSTRAINT pruned_run_pkey PRIMARY KEY (gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.pruning
    ADD CONSTRAINT pruning_pkey PRIMARY KEY (pruning_id);

ALTER TABLE ONLY lake_analytics_partition_gate.publication
    ADD CONSTRAINT publication_pkey PRIMARY KEY (publication_id);

ALTER TABLE ONLY lake_analytics_partition_gate.published_partition
    ADD CONSTRAINT published_partition_pkey PRIMARY KEY (feed, batch_id, partition_key);

ALTER TABLE ONLY lake_analytics_partition_gate.retirement
    ADD CONSTRAINT retirement_pkey PRIMARY KEY (judgement_id);

ALTER TABLE ONLY lake_analytics_partition_gate.revision_authorization
    ADD CONSTRAINT revision_authorization_pkey PRIMARY KEY (authorization_id);

ALTER TABLE ONLY lake_analytics_partition_gate.seal
    ADD CONSTRAINT seal_gate_run_id_evidence_digest_key UNIQUE (gate_run_id, evidence_digest);

ALTER TABLE ONLY lake_analytics_partition_gate.seal
    ADD CONSTRAINT seal_pkey PRIMARY KEY (gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.take_back_alert
    ADD CONSTRAINT take_back_alert_pkey PRIMARY KEY (feed, destination, kind, take_back_id);

ALTER TABLE ONLY lake_analytics_partition_gate.view_grant
    ADD CONSTRAINT view_grant_pkey PRIMARY KEY (view_name, role);

ALTER TABLE ONLY lake_analytics_partition_gate.waived_finding
    ADD CONSTRAINT waived_finding_pkey PRIMARY KEY (waiver_id, finding_id);

ALTER TABLE ONLY lake_analytics_partition_gate.waiver
    ADD CONSTRAINT waiver_pkey PRIMARY KEY (waiver_id);

ALTER TABLE ONLY lake_analytics_partition_gate.waiver_revocation
    ADD CONSTRAINT waiver_revocation_pkey PRIMARY KEY (waiver_id);

ALTER TABLE ONLY lake_analytics_partition_gate.withdrawal
    ADD CONSTRAINT withdrawal_pkey PRIMARY KEY (withdrawal_id);

ALTER TABLE ONLY lake_analytics_partition_gate.withdrawn_partition
    ADD CONSTRAINT withdrawn_partition_pkey PRIMARY KEY (withdrawal_id, partition_key);

CREATE INDEX alert_failure_feed_destination_subject_idx ON lake_analytics_partition_gate.alert_failure USING btree (feed, destination, subject);

CREATE INDEX alert_feed_alert_id_idx ON lake_analytics_partition_gate.alert USING btree (feed, alert_id);

CREATE UNIQUE INDEX authorized_partition_authorization_id_partition_key_idx ON lake_analytics_partition_gate.authorized_partition USING btree (authorization_id, lake_analytics_partition_gate.partition_key(tenant_id, business_date));

CREATE INDEX finding_gate_run_id_batch_id_idx ON lake_analytics_partition_gate.finding USING btree (gate_run_id, batch_id);

CREATE INDEX gate_run_feed_started_at_idx ON lake_analytics_partition_gate.gate_run USING btree (feed, started_at);

CREATE INDEX judged_completion_gate_run_id_idx ON lake_analytics_partition_gate.judged_completion USING btree (gate_run_id);

CREATE INDEX judged_manifest_gate_run_id_idx ON lake_analytics_partition_gate.judged_manifest USING btree (gate_run_id);

CREATE INDEX judgement_feed_batch_id_judgement_id_idx ON lake_analytics_partition_gate.judgement USING btree (feed, batch_id, judgement_id);

CREATE INDEX judgement_gate_run_id_idx ON lake_analytics_partition_gate.judgement USING btree (gate_run_id);

CREATE INDEX load_failure_feed_failed_at_idx ON lake_analytics_partition_gate.load_failure USING btree (feed, failed_at);

CREATE UNIQUE INDEX one_batch_a_partition ON lake_analytics_partition_gate.published_partition USING btree (feed, partition_key) WHERE exclusive;

CREATE INDEX partition_change_batch_id_business_date_left_idx ON lake_analytics_partition_gate.partition_change USING btree (batch_id, business_date, "left"(tenant_id, 100));

CREATE INDEX partition_change_publication_id_idx ON lake_analytics_partition_gate.partition_change USING btree (publication_id);

CREATE INDEX partition_change_publication_id_idx1 ON lake_analytics_partition_gate.partition_change USING btree (publication_id) WHERE (rows_removed > 0);

CREATE INDEX publication_feed_publication_id_idx ON lake_analytics_partition_gate.publication USING btree (feed, publication_id);

CREATE INDEX publication_feed_publication_id_idx1 ON lake_analytics_partition_gate.publication USING btree (feed, publication_id) WHERE (gate_run_id IS NULL);

CREATE INDEX published_partition_feed_partition_key_idx ON lake_analytics_partition_gate.published_partition USING btree (feed, partition_key);

CREATE INDEX revision_authorization_feed_batch_id_idx ON lake_analytics_partition_gate.revision_authorization USING btree (feed, batch_id);

CREATE INDEX waived_finding_finding_id_idx ON lake_analytics_partition_gate.waived_finding USING btree (finding_id);

CREATE INDEX waiver_feed_batch_id_idx ON lake_analytics_partition_gate.waiver USING btree (feed, batch_id);

CREATE INDEX withdrawal_feed_batch_id_idx ON lake_analytics_partition_gate.withdrawal USING btree (feed, batch_id);

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.acceptance FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.adoption FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.alert FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.alert_failure FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.authorized_partition FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.batch_census FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.batch_publication FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.census FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.erasure FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.excuse FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.finding FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.finished_pruning FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.gate_run FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.judged_completion FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.judged_manifest FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_unless_pruning();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.judgement FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.load_failure FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.migration FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.partition_change FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.pruned_run FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.pruning FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.publication FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.retirement FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.revision_authorization FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.seal FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.take_back_alert FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.waived_finding FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.waiver FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.waiver_revocation FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.withdrawal FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON lake_analytics_partition_gate.withdrawn_partition FOR EACH STATEMENT EXECUTE FUNCTION lake_analytics_partition_gate.refuse_rewrite();

ALTER TABLE ONLY lake_analytics_partition_gate.acceptance
    ADD CONSTRAINT acceptance_finding_id_fkey FOREIGN KEY (finding_id) REFERENCES lake_analytics_partition_gate.finding(finding_id);

ALTER TABLE ONLY lake_analytics_partition_gate.acceptance
    ADD CONSTRAINT acceptance_waiver_id_fkey FOREIGN KEY (waiver_id) REFERENCES lake_analytics_partition_gate.waiver(waiver_id);

ALTER TABLE ONLY lake_analytics_partition_gate.adoption
    ADD CONSTRAINT adoption_gate_run_id_fkey FOREIGN KEY (gate_run_id) REFERENCES lake_analytics_partition_gate.gate_run(gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.alert_failure
    ADD CONSTRAINT alert_failure_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.alert
    ADD CONSTRAINT alert_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.batch_census
    ADD CONSTRAINT batch_census_gate_run_id_fkey FOREIGN KEY (gate_run_id) REFERENCES lake_analytics_partition_gate.gate_run(gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.erasure
    ADD CONSTRAINT erasure_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.finished_pruning
    ADD CONSTRAINT finished_pruning_pruning_id_fkey FOREIGN KEY (pruning_id) REFERENCES lake_analytics_partition_gate.pruning(pruning_id);

ALTER TABLE ONLY lake_analytics_partition_gate.gate_run
    ADD CONSTRAINT gate_run_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.intent
    ADD CONSTRAINT intent_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.intent
    ADD CONSTRAINT intent_publication_id_fkey FOREIGN KEY (publication_id) REFERENCES lake_analytics_partition_gate.publication(publication_id);

ALTER TABLE ONLY lake_analytics_partition_gate.judgement
    ADD CONSTRAINT judgement_gate_run_id_fkey FOREIGN KEY (gate_run_id) REFERENCES lake_analytics_partition_gate.gate_run(gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.load_failure
    ADD CONSTRAINT load_failure_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.pruned_run
    ADD CONSTRAINT pruned_run_gate_run_id_fkey FOREIGN KEY (gate_run_id) REFERENCES lake_analytics_partition_gate.gate_run(gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.pruned_run
    ADD CONSTRAINT pruned_run_pruning_id_fkey FOREIGN KEY (pruning_id) REFERENCES lake_analytics_partition_gate.pruning(pruning_id);

ALTER TABLE ONLY lake_analytics_partition_gate.pruning
    ADD CONSTRAINT pruning_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.publication
    ADD CONSTRAINT publication_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.publication
    ADD CONSTRAINT publication_gate_run_id_evidence_digest_fkey FOREIGN KEY (gate_run_id, evidence_digest) REFERENCES lake_analytics_partition_gate.seal(gate_run_id, evidence_digest) MATCH FULL;

ALTER TABLE ONLY lake_analytics_partition_gate.retirement
    ADD CONSTRAINT retirement_judgement_id_fkey FOREIGN KEY (judgement_id) REFERENCES lake_analytics_partition_gate.judgement(judgement_id);

ALTER TABLE ONLY lake_analytics_partition_gate.revision_authorization
    ADD CONSTRAINT revision_authorization_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.revision_authorization
    ADD CONSTRAINT revision_authorization_gate_run_id_fkey FOREIGN KEY (gate_run_id) REFERENCES lake_analytics_partition_gate.gate_run(gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.seal
    ADD CONSTRAINT seal_gate_run_id_fkey FOREIGN KEY (gate_run_id) REFERENCES lake_analytics_partition_gate.gate_run(gate_run_id);

ALTER TABLE ONLY lake_analytics_partition_gate.take_back_alert
    ADD CONSTRAINT take_back_alert_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.waived_finding
    ADD CONSTRAINT waived_finding_finding_id_fkey FOREIGN KEY (finding_id) REFERENCES lake_analytics_partition_gate.finding(finding_id);

ALTER TABLE ONLY lake_analytics_partition_gate.waived_finding
    ADD CONSTRAINT waived_finding_waiver_id_fkey FOREIGN KEY (waiver_id) REFERENCES lake_analytics_partition_gate.waiver(waiver_id);

ALTER TABLE ONLY lake_analytics_partition_gate.waiver
    ADD CONSTRAINT waiver_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.waiver_revocation
    ADD CONSTRAINT waiver_revocation_waiver_id_fkey FOREIGN KEY (waiver_id) REFERENCES lake_analytics_partition_gate.waiver(waiver_id);

ALTER TABLE ONLY lake_analytics_partition_gate.withdrawal
    ADD CONSTRAINT withdrawal_feed_fkey FOREIGN KEY (feed) REFERENCES lake_analytics_partition_gate.feed(feed);

ALTER TABLE ONLY lake_analytics_partition_gate.withdrawn_partition
    ADD CONSTRAINT withdrawn_partition_withdrawal_id_fkey FOREIGN KEY (withdrawal_id) REFERENCES lake_analytics_partition_gate.withdrawal(withdrawal_id);


-- PostgreSQL database dump complete


