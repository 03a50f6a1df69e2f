-- Times are microseconds since the Unix epoch. A submission's time is in its id.
--
-- Tables with a row for each submission have no foreign keys: their checks would cost as much as
-- the insert, and a cascade could not be split into batches.
--
-- An index that is partial on "IS NOT NULL" holds every row. The condition hides it from queries
-- that don't name its leading column, which PostgreSQL would otherwise be free to answer by
-- scanning all of it when the statistics say that the table is empty.

CREATE TABLE installation (
    id            bigint PRIMARY KEY CHECK (id = 1),
    pepper        $bytes,
    -- Grows with each change to any form.
    forms_edition bigint NOT NULL
);
INSERT INTO installation (id, forms_edition) VALUES (1, 0);

CREATE TABLE workspaces (
    id   $serial,
    name text NOT NULL UNIQUE
);

CREATE TABLE api_keys (
    id           $serial,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    role         text NOT NULL,
    name         text NOT NULL,
    prefix       text NOT NULL,
    digest       $bytes NOT NULL UNIQUE,
    created_at   bigint NOT NULL,
    last_used_at bigint,
    revoked_at   bigint
);
CREATE INDEX api_keys_by_workspace ON api_keys (workspace_id, id);

CREATE TABLE users (
    id    $serial,
    email text NOT NULL UNIQUE
);

CREATE TABLE members (
    workspace_id bigint NOT NULL REFERENCES workspaces,
    user_id      bigint NOT NULL REFERENCES users,
    role         text NOT NULL,
    emails       boolean NOT NULL,
    PRIMARY KEY (workspace_id, user_id)
);
CREATE INDEX members_by_user ON members (user_id);

-- A token without a user is for setting up.
CREATE TABLE tokens (
    digest     $bytes PRIMARY KEY,
    user_id    bigint REFERENCES users,
    is_session boolean NOT NULL,
    expires_at bigint NOT NULL
);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

-- Outlives its form, so that pages which still post to an id never reach a stranger.
CREATE TABLE form_ids (
    id           text PRIMARY KEY,
    workspace_id bigint REFERENCES workspaces,
    -- The forms_edition of its form's last change, by which servers know what to drop from their caches.
    edition      bigint
);
CREATE INDEX form_ids_by_edition ON form_ids (edition) WHERE edition IS NOT NULL;

CREATE TABLE forms (
    form_key        $serial,
    id              text NOT NULL REFERENCES form_ids,
    workspace_id    bigint REFERENCES workspaces,
    claim_digest    $bytes,
    expires_at      bigint,
    version         bigint NOT NULL,
    title           text NOT NULL,
    status          text NOT NULL,
    webhook_url     text,
    webhook_secret  text,
    webhook_format  text NOT NULL,
    webhook_headers text NOT NULL,
    redirect_url    text NOT NULL,
    success_message text NOT NULL,
    allowed_origins text NOT NULL,
    list_values     boolean NOT NULL,
    notify_emails   text NOT NULL,
    retention_days  bigint,
    max_file_bytes  bigint NOT NULL,
    challenge       boolean NOT NULL,
    created_at      bigint NOT NULL,
    -- Grows when the webhook is removed. Queue rows of an earlier epoch count as cancelled.
    epoch           bigint NOT NULL,
    deleted         boolean NOT NULL,
    -- The worker has rows of this form to erase or cancel.
    needs_sweep     boolean NOT NULL,
    CHECK ((workspace_id IS NULL) = (expires_at IS NOT NULL)),
    CHECK ((webhook_url IS NULL) = (webhook_secret IS NULL))
);
CREATE INDEX forms_by_id ON forms (id);
CREATE INDEX forms_by_workspace ON forms (workspace_id, form_key) WHERE workspace_id IS NOT NULL;
CREATE INDEX forms_by_expiry ON forms (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX forms_to_sweep ON forms (form_key) WHERE needs_sweep;

CREATE TABLE form_versions (
    form_key   bigint NOT NULL REFERENCES forms ON DELETE CASCADE,
    version    bigint NOT NULL,
    definition text,
    created_at bigint NOT NULL,
    PRIMARY KEY (form_key, version)
);

CREATE TABLE form_health (
    form_key    bigint PRIMARY KEY REFERENCES forms ON DELETE CASCADE,
    streak      bigint NOT NULL DEFAULT 0,
    alarmed_at  bigint,
    undelivered bigint NOT NULL DEFAULT 0
);

-- Submissions that aren't spam.
CREATE TABLE daily_counts (
    form_key bigint NOT NULL REFERENCES forms ON DELETE CASCADE,
    day      bigint NOT NULL,
    count    bigint NOT NULL,
    PRIMARY KEY (form_key, day)
) $clustered;

CREATE TABLE submissions (
    id           $uuid PRIMARY KEY,
    form_key     bigint NOT NULL,
    form_version bigint NOT NULL,
    -- Bytes of fields and extra, by which a read stays within its memory.
    size         bigint NOT NULL,
    spam         boolean NOT NULL,
    -- Stored as spam and never released, so that nothing has been owed for it yet.
    withheld     boolean NOT NULL,
    fields       $json NOT NULL,
    extra        $json NOT NULL
);
CREATE INDEX submissions_by_form ON submissions (form_key, spam, id) WHERE form_key IS NOT NULL;

-- Pending deliveries. A leased row has a token, and waits until its lease ends.
CREATE TABLE queue (
    submission_id $uuid PRIMARY KEY,
    form_key      bigint NOT NULL,
    workspace_id  bigint NOT NULL,
    epoch         bigint NOT NULL,
    due_at        bigint NOT NULL,
    token         bigint,
    attempts      bigint NOT NULL,
    failures      bigint NOT NULL DEFAULT 0,
    lapses        bigint NOT NULL DEFAULT 0,
    stage         text NOT NULL DEFAULT 'ready' -- or 'waiting', or 'suspect'
) $clustered;
CREATE INDEX queue_by_stage ON queue (stage, form_key, submission_id) WHERE form_key IS NOT NULL;
CREATE INDEX queue_by_due_time ON queue (due_at) WHERE stage = 'waiting' AND due_at IS NOT NULL;
CREATE INDEX queue_by_workspace ON queue (workspace_id, submission_id) WHERE workspace_id IS NOT NULL;

-- Deliveries that have ended. A submission has a row here or in the queue, never in both.
CREATE TABLE deliveries (
    submission_id $uuid PRIMARY KEY,
    form_key      bigint NOT NULL,
    workspace_id  bigint NOT NULL,
    attempts      bigint NOT NULL,
    state         text NOT NULL
) $clustered;
CREATE INDEX deliveries_by_form ON deliveries (form_key, state, submission_id) WHERE form_key IS NOT NULL;
CREATE INDEX deliveries_by_workspace ON deliveries (workspace_id, state, submission_id)
    WHERE workspace_id IS NOT NULL;

CREATE TABLE attempts (
    submission_id $uuid NOT NULL,
    attempt       bigint NOT NULL,
    form_key      bigint NOT NULL,
    created_at    bigint NOT NULL,
    status_code   bigint NOT NULL,
    duration_ms   bigint NOT NULL,
    error         text,
    PRIMARY KEY (submission_id, attempt)
) $clustered;
CREATE INDEX attempts_by_form ON attempts (form_key, created_at) WHERE form_key IS NOT NULL;

CREATE TABLE test_sends (
    id          $serial,
    form_key    bigint NOT NULL REFERENCES forms ON DELETE CASCADE,
    fields      text NOT NULL,
    offer_until bigint NOT NULL,
    taken       boolean NOT NULL DEFAULT false,
    expires_at  bigint NOT NULL,
    status_code bigint,
    duration_ms bigint,
    error       text
);

CREATE TABLE idempotency_keys (
    digest        $bytes PRIMARY KEY,
    fingerprint   $bytes NOT NULL,
    submission_id $uuid NOT NULL,
    expires_at    bigint NOT NULL
) $clustered;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

CREATE TABLE counters (
    digest     $bytes PRIMARY KEY,
    count      bigint NOT NULL,
    expires_at bigint NOT NULL
) $clustered;
CREATE INDEX counters_by_expiry ON counters (expires_at);

-- A file has a submission or, until it is attached and after that is erased, an expiry.
CREATE TABLE files (
    id            $uuid PRIMARY KEY,
    submission_id $uuid,
    expires_at    bigint
) $clustered;
CREATE INDEX files_by_submission ON files (submission_id) WHERE submission_id IS NOT NULL;
CREATE INDEX files_by_expiry ON files (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE file_chunks (
    file_id $uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    number  bigint NOT NULL,
    bytes   $bytes NOT NULL,
    PRIMARY KEY (file_id, number)
);

-- Owed mail has a due time. Mail that was given up has an expiry instead, until which it is shown.
CREATE TABLE mail (
    id            $serial,
    kind          text NOT NULL,
    recipient     text NOT NULL,
    workspace_id  bigint,
    form_key      bigint,
    submission_id $uuid,
    detail        text,
    created_at    bigint NOT NULL,
    due_at        bigint,
    token         bigint,
    attempts      bigint NOT NULL DEFAULT 0,
    error         text,
    expires_at    bigint
);
CREATE INDEX mail_by_due_time ON mail (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX mail_by_age ON mail (created_at) WHERE expires_at IS NULL;
CREATE INDEX mail_by_expiry ON mail (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX mail_by_submission ON mail (submission_id) WHERE submission_id IS NOT NULL;
CREATE INDEX mail_by_workspace ON mail (workspace_id, id) WHERE workspace_id IS NOT NULL;
CREATE INDEX mail_by_form ON mail (form_key) WHERE form_key IS NOT NULL AND submission_id IS NULL;
