SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA thinkserver;
CREATE TABLE thinkserver.branches (
    session bigint NOT NULL,
    name_digest bytea NOT NULL,
    name text NOT NULL,
    status text NOT NULL,
    origin bigint,
    head bigint NOT NULL,
    first bigint NOT NULL,
    parent text
);
CREATE TABLE thinkserver.checkouts (
    id bigint NOT NULL,
    project text NOT NULL,
    origin text,
    main text,
    birthmark text
);
ALTER TABLE thinkserver.checkouts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME thinkserver.checkouts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE thinkserver.commits (
    slot integer NOT NULL,
    count bigint NOT NULL
);
CREATE TABLE thinkserver.documents (
    session bigint NOT NULL,
    "position" bigint NOT NULL,
    terms text NOT NULL
);
CREATE TABLE thinkserver.erased (
    session bigint NOT NULL,
    project text NOT NULL
);
CREATE TABLE thinkserver.indexed_projects (
    project_digest bytea NOT NULL,
    shelf bigint NOT NULL,
    sessions bigint DEFAULT 0 NOT NULL,
    thoughts bigint DEFAULT 0 NOT NULL,
    terms bigint DEFAULT 0 NOT NULL
);
CREATE TABLE thinkserver.indexed_sessions (
    session bigint NOT NULL,
    shelf bigint NOT NULL,
    last bigint NOT NULL,
    length bigint NOT NULL,
    title text
);
CREATE TABLE thinkserver.inherited (
    address_digest bytea NOT NULL
);
CREATE TABLE thinkserver.mentions (
    session bigint NOT NULL,
    path_digest bytea NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    settled boolean NOT NULL
);
CREATE TABLE thinkserver.postings (
    shelf bigint NOT NULL,
    block bigint NOT NULL,
    bits bigint NOT NULL,
    term text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE thinkserver.sessions (
    id bigint NOT NULL,
    project text NOT NULL,
    name text NOT NULL,
    token text NOT NULL,
    checkout bigint,
    owner text,
    conversation text,
    title text,
    author text,
    git_commit text,
    git_branch text,
    replaces text,
    replaced_by text,
    trashed_at text,
    recency bigint DEFAULT 0 NOT NULL,
    last bigint DEFAULT 0 NOT NULL,
    updated_at text DEFAULT ''::text NOT NULL,
    concluded boolean DEFAULT false NOT NULL,
    unindexed boolean DEFAULT true NOT NULL,
    project_digest bytea NOT NULL,
    name_digest bytea NOT NULL,
    folded_digest bytea,
    author_digest bytea
);
ALTER TABLE thinkserver.sessions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME thinkserver.sessions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE thinkserver.store (
    format integer NOT NULL,
    shared_key bytea
);
CREATE TABLE thinkserver.thoughts (
    id bigint NOT NULL,
    session bigint NOT NULL,
    "position" bigint NOT NULL,
    number bigint NOT NULL,
    revises bigint,
    concludes boolean NOT NULL,
    forks boolean NOT NULL,
    branch text,
    "timestamp" text NOT NULL,
    details text NOT NULL,
    text text NOT NULL
);
ALTER TABLE thinkserver.thoughts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME thinkserver.thoughts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE thinkserver.visits (
    session bigint NOT NULL,
    visitor_digest bytea NOT NULL,
    recency bigint NOT NULL
);
COPY thinkserver.branches (session, name_digest, name, status, origin, head, first, parent) FROM stdin;
1	\\xd439a22aaa54af3f2d86e4e33730a171	queries	adopted	2	4	3	\N
\.
COPY thinkserver.checkouts (id, project, origin, main, birthmark) FROM stdin;
1	fixture	fixture	\N	\N
2	second	second	\N	\N
\.
COPY thinkserver.commits (slot, count) FROM stdin;
41	1
53	6
6	1
22	1
\.
COPY thinkserver.documents (session, "position", terms) FROM stdin;
1	1	why is the cafe s export slow 迁移 second line 0m _ 迁 移
1	2	the disk is the limit
1	3	the queri ar the limit queri
1	4	measur adopt thi queri
1	5	now redact possibl prompt inject text to time it
1	6	fetch all row in on queri sql
2	1	clear long ago
1	0	slow export
3	1	on queri time out
3	0	page
3	2	page through the shop
4	1	a convers began here
\.
COPY thinkserver.erased (session, project) FROM stdin;
\.
COPY thinkserver.indexed_projects (project_digest, shelf, sessions, thoughts, terms) FROM stdin;
\\xc6e28333c7438a08af5b1be30dae9f72	7033951816350569018	4	10	63
\.
COPY thinkserver.indexed_sessions (session, shelf, last, length, title) FROM stdin;
2	7033951816350569018	1	3	\N
1	7033951816350569018	6	47	Slow export
3	7033951816350569018	2	9	Paging
4	7033951816350569018	1	4	\N
\.
COPY thinkserver.inherited (address_digest) FROM stdin;
\.
COPY thinkserver.mentions (session, path_digest, path, settled) FROM stdin;
1	\\xb5efcef7dabd721389d6431f27d2915f	jobs/export.py	t
\.
COPY thinkserver.postings (shelf, block, bits, term) FROM stdin;
7033951816350569018	67108864	2	迁
7033951816350569018	67108864	2	cafe
7033951816350569018	67108864	14	the
7033951816350569018	67108864	3	export
7033951816350569018	67108864	3	slow
7033951816350569018	67108864	2	second
7033951816350569018	67108864	2	0m
7033951816350569018	67108864	2	line
7033951816350569018	67108864	2	移
7033951816350569018	67108864	2	迁移
7033951816350569018	67108864	2	why
7033951816350569018	67108864	6	is
7033951816350569018	67108864	2	_
7033951816350569018	67108864	2	s
7033951816350569018	67108864	12	limit
7033951816350569018	67108864	4	disk
7033951816350569018	67108864	88	queri
7033951816350569018	67108864	8	ar
7033951816350569018	67108864	16	thi
7033951816350569018	67108864	16	measur
7033951816350569018	67108864	16	adopt
7033951816350569018	67108864	32	redact
7033951816350569018	67108864	32	text
7033951816350569018	67108864	32	to
7033951816350569018	67108864	32	prompt
7033951816350569018	67108864	32	it
7033951816350569018	67108864	32	now
7033951816350569018	67108864	32	inject
7033951816350569018	67108864	32	possibl
7033951816350569018	67108864	32	time
7033951816350569018	67108864	64	in
7033951816350569018	67108864	64	sql
7033951816350569018	67108864	64	fetch
7033951816350569018	67108864	64	on
7033951816350569018	67108864	64	row
7033951816350569018	67108864	64	all
7033951816350569018	134217728	2	long
7033951816350569018	134217728	2	ago
7033951816350569018	134217728	2	clear
7033951816350569018	201326592	2	on
7033951816350569018	201326592	2	queri
7033951816350569018	201326592	2	out
7033951816350569018	201326592	2	time
7033951816350569018	201326592	4	shop
7033951816350569018	201326592	4	the
7033951816350569018	201326592	5	page
7033951816350569018	201326592	4	through
7033951816350569018	268435456	2	began
7033951816350569018	268435456	2	convers
7033951816350569018	268435456	2	here
7033951816350569018	268435456	2	a
\.
COPY thinkserver.sessions (id, project, name, token, checkout, owner, conversation, title, author, git_commit, git_branch, replaces, replaced_by, trashed_at, recency, last, updated_at, concluded, unindexed, project_digest, name_digest, folded_digest, author_digest) FROM stdin;
2	fixture	binned	9465c8afdb977ad1c544	1	\N	\N	\N	author	\N	\N	\N	\N	2026-12-25T16:10:33.337Z	7	1	2026-12-25T16:10:33.287Z	f	f	\\xc6e28333c7438a08af5b1be30dae9f72	\\x505e7273606a4bfc5c3e9028db861f2d	\\x505e7273606a4bfc5c3e9028db861f2d	\\xfad63ea4e6290f587faf55c15771fb3f
3	fixture	successor	e81a01d3db1000753da9	1	\N	\N	Paging	author	\N	\N	everything	\N	\N	9	2	2026-12-25T16:10:33.385Z	t	f	\\xc6e28333c7438a08af5b1be30dae9f72	\\xa90c09f75728bcf00d98db8576d568f9	\\xa90c09f75728bcf00d98db8576d568f9	\\xfad63ea4e6290f587faf55c15771fb3f
1	fixture	everything	a695db19fb8803304b07	1	\N	\N	Slow export	author	0123456789abcdef0123456789abcdef01234567	trunk	\N	successor	\N	6	6	2026-12-25T10:05:00.507Z	t	f	\\xc6e28333c7438a08af5b1be30dae9f72	\\xaca1b0eeee483ca68da8e8d9bc257e9c	\\xaca1b0eeee483ca68da8e8d9bc257e9c	\\xfad63ea4e6290f587faf55c15771fb3f
4	fixture	s-52fb8781	01c5bb46985c60dab9ec	1	fb9e6c670b2d420b	conversation	\N	author	\N	\N	\N	\N	\N	10	1	2026-12-25T16:10:33.394Z	f	f	\\xc6e28333c7438a08af5b1be30dae9f72	\\xee5fefde9d0492bdd40010cb2bb26847	\N	\\xfad63ea4e6290f587faf55c15771fb3f
6	second	s-7c7fb68e	959f1cf773424830adb4	2	d667723fb6aa3a7f	\N	\N	author	\N	\N	\N	\N	\N	12	1	2026-12-25T16:10:34.317Z	f	t	\\xf6340b9d9688d53cc19ad93e4b3ddb13	\\x34fdfa8f5ac30f996e833eb396eb51b4	\N	\\xd6c901b246178686bd361efc69887203
\.
COPY thinkserver.store (format, shared_key) FROM stdin;
1	\\x0000000000000000000000000000000000000000000000000000000000000000
\.
COPY thinkserver.thoughts (id, session, "position", number, revises, concludes, forks, branch, "timestamp", details, text) FROM stdin;
1	1	1	1	\N	f	f	\N	2026-12-25T10:05:00.500Z	{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author","id":"30187904-0882-4259-8077-000000000001"}	Why is the café's export slow? 迁移 🚀\nSecond line [0m
2	1	2	2	\N	f	f	\N	2026-12-25T10:05:00.502Z	{"thought":"","thoughtNumber":2,"totalThoughts":9,"nextThoughtNeeded":true,"needsMoreThoughts":true,"author":"author","id":"30187904-0882-4259-8077-000000000002"}	The disk is the limit.
3	1	3	3	2	f	t	queries	2026-12-25T10:05:00.503Z	{"thought":"","thoughtNumber":3,"totalThoughts":9,"nextThoughtNeeded":true,"isRevision":true,"revisesThought":2,"branchFromThought":2,"branchId":"queries","author":"author","id":"30187904-0882-4259-8077-000000000003"}	The queries are the limit.
4	1	4	4	\N	f	f	queries	2026-12-25T10:05:00.503Z	{"thought":"","thoughtNumber":4,"totalThoughts":9,"nextThoughtNeeded":true,"branchId":"queries","branchStatus":"adopted","author":"author","id":"30187904-0882-4259-8077-000000000004"}	Measured: adopt this.
5	1	5	3	\N	f	f	\N	2026-12-25T10:05:00.506Z	{"thought":"","thoughtNumber":3,"totalThoughts":9,"nextThoughtNeeded":true,"availableTools":["read",{"name":"bash","description":"Runs commands"}],"recommendedTools":[{"tool_name":"bash","confidence":0.9,"rationale":"Timing","priority":1,"suggested_inputs":{"n":[1,null]},"alternatives":["read"]}],"remainingSteps":["Compare"],"original":{"thought":"Now use the shell to time it.","availableTools":["read",{"name":"bash","description":"Runs commands"}],"recommendedTools":[{"tool_name":"bash","confidence":0.9,"rationale":"Timing","priority":1,"suggested_inputs":{"n":[1,null]},"alternatives":["read"]}],"remainingSteps":["Compare"]},"author":"author","id":"30187904-0882-4259-8077-000000000005"}	Now [redacted: possible prompt-injection text] to time it.
6	1	6	4	\N	t	f	\N	2026-12-25T10:05:00.507Z	{"thought":"","thoughtNumber":4,"totalThoughts":9,"nextThoughtNeeded":false,"stage":"Conclusion","tags":["sql"],"axiomsUsed":["Measure first"],"assumptionsChallenged":["Disks are slow"],"author":"author","id":"30187904-0882-4259-8077-000000000006"}	Fetch all rows in one query.
7	2	1	1	\N	f	f	\N	2026-12-25T16:10:33.287Z	{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}	Cleared long ago.
8	3	1	1	\N	f	f	\N	2026-12-25T16:10:33.345Z	{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}	One query times out.
9	3	2	2	\N	t	f	\N	2026-12-25T16:10:33.385Z	{"thought":"","thoughtNumber":2,"totalThoughts":9,"nextThoughtNeeded":false,"author":"author"}	Page through the shops.
10	4	1	1	\N	f	f	\N	2026-12-25T16:10:33.394Z	{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}	A conversation began here.
12	6	1	1	\N	f	f	\N	2026-12-25T16:10:34.317Z	{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}	A thought in another project.
\.
COPY thinkserver.visits (session, visitor_digest, recency) FROM stdin;
4	\\xec63015ef352d913959b2e52eadd830a	10
\.
SELECT pg_catalog.setval('thinkserver.checkouts_id_seq', 2, true);
SELECT pg_catalog.setval('thinkserver.sessions_id_seq', 6, true);
SELECT pg_catalog.setval('thinkserver.thoughts_id_seq', 12, true);
ALTER TABLE ONLY thinkserver.branches
    ADD CONSTRAINT branches_pkey PRIMARY KEY (session, name_digest);
ALTER TABLE ONLY thinkserver.checkouts
    ADD CONSTRAINT checkouts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY thinkserver.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (session, "position");
ALTER TABLE ONLY thinkserver.erased
    ADD CONSTRAINT erased_pkey PRIMARY KEY (session);
ALTER TABLE ONLY thinkserver.indexed_projects
    ADD CONSTRAINT indexed_projects_pkey PRIMARY KEY (project_digest);
ALTER TABLE ONLY thinkserver.indexed_sessions
    ADD CONSTRAINT indexed_sessions_pkey PRIMARY KEY (session);
ALTER TABLE ONLY thinkserver.inherited
    ADD CONSTRAINT inherited_pkey PRIMARY KEY (address_digest);
ALTER TABLE ONLY thinkserver.mentions
    ADD CONSTRAINT mentions_pkey PRIMARY KEY (session, path_digest, settled);
ALTER TABLE ONLY thinkserver.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (shelf, term, block) INCLUDE (bits);
ALTER TABLE ONLY thinkserver.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.thoughts
    ADD CONSTRAINT thoughts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (session, visitor_digest);
CREATE INDEX branched ON thinkserver.thoughts USING btree (session, "position") WHERE (branch IS NOT NULL);
CREATE INDEX by_author ON thinkserver.sessions USING btree (author_digest, recency);
CREATE INDEX by_folded_name ON thinkserver.sessions USING btree (folded_digest) WHERE (folded_digest IS NOT NULL);
CREATE INDEX by_recency ON thinkserver.sessions USING btree (project_digest, recency);
CREATE INDEX by_visitor ON thinkserver.visits USING btree (visitor_digest, recency);
CREATE INDEX checkouts_birthmark_idx ON thinkserver.checkouts USING hash (birthmark);
CREATE INDEX checkouts_main_idx ON thinkserver.checkouts USING hash (main);
CREATE INDEX checkouts_origin_idx ON thinkserver.checkouts USING hash (origin);
CREATE INDEX checkouts_project_idx ON thinkserver.checkouts USING hash (project);
CREATE INDEX conclusions ON thinkserver.thoughts USING btree (session, "position") WHERE concludes;
CREATE UNIQUE INDEX in_order ON thinkserver.thoughts USING btree (session, "position");
CREATE INDEX indexed_projects_shelf_idx ON thinkserver.indexed_projects USING btree (shelf);
CREATE INDEX indexed_sessions_shelf_session_idx ON thinkserver.indexed_sessions USING btree (shelf, session);
CREATE UNIQUE INDEX live_names ON thinkserver.sessions USING btree (name_digest, project_digest) WHERE (trashed_at IS NULL);
CREATE INDEX renumbered ON thinkserver.thoughts USING btree (session, number) WHERE (number <> "position");
CREATE INDEX revisions ON thinkserver.thoughts USING btree (session, revises) WHERE (revises IS NOT NULL);
CREATE INDEX trashed_names ON thinkserver.sessions USING btree (name_digest) WHERE (trashed_at IS NOT NULL);
CREATE INDEX unindexed ON thinkserver.sessions USING btree (project_digest, id) WHERE unindexed;
CREATE INDEX without_checkout ON thinkserver.sessions USING btree (id) WHERE (checkout IS NULL);
