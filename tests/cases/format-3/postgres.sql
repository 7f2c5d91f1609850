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
    clone_id text,
    repository bigint NOT NULL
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
CREATE TABLE thinkserver.conversations (
    digest bytea NOT NULL,
    saved_at text NOT NULL,
    state text
);
CREATE TABLE thinkserver.documents (
    session bigint NOT NULL,
    "position" bigint NOT NULL,
    terms text NOT NULL
);
CREATE TABLE thinkserver.erased (
    session bigint NOT NULL,
    repository bigint NOT NULL
);
CREATE TABLE thinkserver.followed (
    repository bigint NOT NULL,
    place_digest bytea NOT NULL,
    kind text NOT NULL,
    state text NOT NULL
);
CREATE TABLE thinkserver.indexed_repositories (
    repository bigint NOT NULL,
    sessions bigint NOT NULL,
    thoughts bigint NOT NULL,
    terms bigint NOT NULL
);
CREATE TABLE thinkserver.indexed_sessions (
    session bigint NOT NULL,
    repository bigint NOT NULL,
    last bigint NOT NULL,
    length bigint NOT NULL,
    heading text
);
CREATE TABLE thinkserver.inherited (
    address_digest bytea NOT NULL
);
CREATE TABLE thinkserver.mentions (
    session bigint NOT NULL,
    path_digest bytea NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    resolved boolean NOT NULL,
    lines bytea
);
CREATE TABLE thinkserver.postings (
    repository bigint NOT NULL,
    block bigint NOT NULL,
    bits bigint NOT NULL,
    term text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE thinkserver.replacements (
    id bigint NOT NULL,
    old text NOT NULL,
    new text NOT NULL,
    old_name text NOT NULL,
    new_name text NOT NULL
);
ALTER TABLE thinkserver.replacements ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME thinkserver.replacements_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE thinkserver.repositories (
    id bigint NOT NULL
);
ALTER TABLE thinkserver.repositories ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME thinkserver.repositories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE thinkserver.sessions (
    id bigint NOT NULL,
    project text NOT NULL,
    name text NOT NULL,
    token text NOT NULL,
    owner text,
    conversation text,
    title text,
    author text,
    git_commit text,
    git_branch text,
    trashed_at text,
    recency bigint DEFAULT 0 NOT NULL,
    last bigint DEFAULT 0 NOT NULL,
    updated_at text DEFAULT ''::text NOT NULL,
    concluded boolean DEFAULT false NOT NULL,
    unindexed boolean DEFAULT true NOT NULL,
    project_digest bytea NOT NULL,
    name_digest bytea NOT NULL,
    folded_digest bytea,
    author_digest bytea,
    repository bigint NOT NULL,
    recalled_at text,
    source text COLLATE pg_catalog."C",
    retirements text,
    state text DEFAULT 'unfinished'::text NOT NULL,
    conclusion bigint,
    successor text,
    rewound text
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
ALTER TABLE ONLY thinkserver.store REPLICA IDENTITY FULL;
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
    text text NOT NULL,
    author text
);
ALTER TABLE thinkserver.thoughts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME thinkserver.thoughts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE thinkserver.told (
    digest bytea NOT NULL,
    session bigint NOT NULL,
    saved_at text NOT NULL
);
CREATE TABLE thinkserver.tombstones (
    source text NOT NULL,
    repository bigint NOT NULL
);
CREATE TABLE thinkserver.visits (
    session bigint NOT NULL,
    visitor_digest bytea NOT NULL,
    recency bigint NOT NULL
);
INSERT INTO thinkserver.branches VALUES (3, '\xd439a22aaa54af3f2d86e4e33730a171', 'queries', 'adopted', 2, 4, 3, NULL);
INSERT INTO thinkserver.branches VALUES (4, '\x8807754409d5d4f68c8e064c72b45508', 'workers', 'rejected', 5, 6, 6, NULL);
INSERT INTO thinkserver.checkouts OVERRIDING SYSTEM VALUE VALUES (1, 'example.invalid/team/app:/fixture/app', 'example.invalid/team/app', 'fixture:/fixture/app', 'fixture:1798562532920284014', 1);
INSERT INTO thinkserver.checkouts OVERRIDING SYSTEM VALUE VALUES (2, 'second', 'second', NULL, NULL, 2);
INSERT INTO thinkserver.commits VALUES (23, 1);
INSERT INTO thinkserver.commits VALUES (44, 1);
INSERT INTO thinkserver.commits VALUES (58, 1);
INSERT INTO thinkserver.commits VALUES (24, 1);
INSERT INTO thinkserver.commits VALUES (31, 1);
INSERT INTO thinkserver.commits VALUES (39, 1);
INSERT INTO thinkserver.commits VALUES (46, 1);
INSERT INTO thinkserver.commits VALUES (53, 1);
INSERT INTO thinkserver.commits VALUES (60, 1);
INSERT INTO thinkserver.commits VALUES (2, 12);
INSERT INTO thinkserver.conversations VALUES ('\xec63015ef352d913959b2e52eadd830a', '2026-12-29T16:42:13.632Z', '[[[[["example.invalid/team/app:/fixture/app","everything"],"18ad83ac17e9ebb5b0bb",1,null,null,7,6,6,9,{"":6,"workers":5},true,false,false]],7],[[3779390044,1267336621,3921405869,488614238,162201843,788021485,2737560985],[3779390044,1267336621,3921405869,488614238,162201843,788021485,2737560985],false],true,null]');
INSERT INTO thinkserver.conversations VALUES ('\xf9449484b66bb6921992ea9d08ea9343', '2026-12-29T16:42:13.696Z', '[[[[["example.invalid/team/app:/fixture/app","s-1d5ba455"],"71115c54743f36b379ef",1,null,null,1,1,1,9,{"":1},false,true,true]],1],[[2913679161],[2913679161],false],true,null]');
INSERT INTO thinkserver.documents VALUES (1, 1, 'batch the mail becaus the relai allow ten connect a minut');
INSERT INTO thinkserver.documents VALUES (1, 0, '1a2024c the kept commit');
INSERT INTO thinkserver.documents VALUES (3, 1, 'why is the cafe s export slow 迁移 second line 0m _ 迁 移');
INSERT INTO thinkserver.documents VALUES (3, 2, 'the disk is the limit');
INSERT INTO thinkserver.documents VALUES (3, 3, 'the queri ar the limit queri');
INSERT INTO thinkserver.documents VALUES (3, 4, 'measur adopt thi queri');
INSERT INTO thinkserver.documents VALUES (3, 5, 'now us the shell to time it');
INSERT INTO thinkserver.documents VALUES (3, 6, 'fetch all row in on queri sql');
INSERT INTO thinkserver.documents VALUES (4, 1, 'why is the cafe s export in job export py slow 迁移 _ 迁 移');
INSERT INTO thinkserver.documents VALUES (3, 0, 'import slow export');
INSERT INTO thinkserver.documents VALUES (4, 0, 'everyth slow export');
INSERT INTO thinkserver.documents VALUES (4, 2, 'the disk is the limit');
INSERT INTO thinkserver.documents VALUES (4, 3, 'a step that wa wound back');
INSERT INTO thinkserver.documents VALUES (4, 4, 'each order load it custom');
INSERT INTO thinkserver.documents VALUES (4, 5, 'the queri ar the limit');
INSERT INTO thinkserver.documents VALUES (4, 6, 'worker would multipli the queri worker');
INSERT INTO thinkserver.documents VALUES (4, 7, 'load the custom at onc');
INSERT INTO thinkserver.documents VALUES (5, 1, 'it began here');
INSERT INTO thinkserver.documents VALUES (5, 0, '1d5ba455');
INSERT INTO thinkserver.followed VALUES (1, '\xb21b31e8741bfa20fb80e9aeb48f7bda', 'git:', '{"stamp":"adb91fbacb26737b2fc9851484432dfc2587a4e5"}');
INSERT INTO thinkserver.indexed_repositories VALUES (1, 4, 15, 115);
INSERT INTO thinkserver.indexed_sessions VALUES (1, 1, 1, 15, '1a2024c The kept commit');
INSERT INTO thinkserver.indexed_sessions VALUES (3, 1, 6, 46, 'imported Slow export');
INSERT INTO thinkserver.indexed_sessions VALUES (4, 1, 7, 50, 'everything Slow export');
INSERT INTO thinkserver.indexed_sessions VALUES (5, 1, 1, 4, '1d5ba455 ');
INSERT INTO thinkserver.mentions VALUES (1, '\x9299e31fc9874f2d3185d3802725d7a1', 'kept.py', true, '\xb5a72030');
INSERT INTO thinkserver.mentions VALUES (3, '\xb5efcef7dabd721389d6431f27d2915f', 'jobs/export.py', true, NULL);
INSERT INTO thinkserver.mentions VALUES (4, '\xb5efcef7dabd721389d6431f27d2915f', 'jobs/export.py', true, '\xd6c36a7d');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'minut');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 3, 'the');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'allow');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'connect');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'a');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'becaus');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'ten');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'batch');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'relai');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 2, 'mail');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 1, 'kept');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 1, 'commit');
INSERT INTO thinkserver.postings VALUES (1, 67108864, 1, '1a2024c');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, 'line');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, '迁');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, 'cafe');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, 's');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 3, 'slow');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 46, 'the');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, '移');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 6, 'is');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, '0m');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, 'why');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, '_');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, 'second');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 3, 'export');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 2, '迁移');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 4, 'disk');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 12, 'limit');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 8, 'ar');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 88, 'queri');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 16, 'thi');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 16, 'measur');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 16, 'adopt');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 32, 'shell');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 32, 'time');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 32, 'us');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 32, 'to');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 32, 'now');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 32, 'it');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 64, 'row');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 64, 'sql');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 64, 'all');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 64, 'fetch');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 64, 'on');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 64, 'in');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, '迁');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, 'cafe');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, 's');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 3, 'slow');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, '移');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, 'job');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, 'py');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, 'in');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, 'why');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, '_');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 3, 'export');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 2, '迁移');
INSERT INTO thinkserver.postings VALUES (1, 201326592, 1, 'import');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 1, 'everyth');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 230, 'the');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 4, 'disk');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 6, 'is');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 36, 'limit');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 8, 'step');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 8, 'wa');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 8, 'back');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 8, 'a');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 8, 'that');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 8, 'wound');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 144, 'custom');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 16, 'each');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 144, 'load');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 16, 'it');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 16, 'order');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 32, 'ar');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 96, 'queri');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 64, 'would');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 64, 'worker');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 64, 'multipli');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 128, 'onc');
INSERT INTO thinkserver.postings VALUES (1, 268435456, 128, 'at');
INSERT INTO thinkserver.postings VALUES (1, 335544320, 2, 'here');
INSERT INTO thinkserver.postings VALUES (1, 335544320, 2, 'began');
INSERT INTO thinkserver.postings VALUES (1, 335544320, 2, 'it');
INSERT INTO thinkserver.postings VALUES (1, 335544320, 1, '1d5ba455');
INSERT INTO thinkserver.replacements OVERRIDING SYSTEM VALUE VALUES (1, '31dc63e02b4be730d98f', '?31dc63e02b4be730d98fdd2819f8', 'imported', 'successor');
INSERT INTO thinkserver.replacements OVERRIDING SYSTEM VALUE VALUES (2, '31dc63e02b4be730d98f', '18ad83ac17e9ebb5b0bb', 'imported', 'everything');
INSERT INTO thinkserver.repositories OVERRIDING SYSTEM VALUE VALUES (1);
INSERT INTO thinkserver.repositories OVERRIDING SYSTEM VALUE VALUES (2);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (1, 'example.invalid/team/app:/fixture/app', '1a2024c', '43a2f18bac70f53466e8', NULL, NULL, 'The kept commit', 'tests', '1a2024cf189f27dfe8e332ce094d7b2736abc9d9', NULL, NULL, -982014374679999, 1, '2026-12-29T16:42:12+00:00', true, false, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\x9a6a43d693cabcd67ed44c2bc339c915', '\x9a6a43d693cabcd67ed44c2bc339c915', '\x4aa86398345da5278512f27ebbc8da47', 1, NULL, 'git:6249c959c31fe8fec00f', NULL, 'concluded', 1, NULL, NULL);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (5, 'example.invalid/team/app:/fixture/app', 's-1d5ba455', '71115c54743f36b379ef', '1bd7445c867a08e8', 'open', NULL, 'author', 'adb91fbacb26737b2fc9851484432dfc2587a4e5', 'trunk', NULL, 16, 1, '2026-12-29T16:42:13.695Z', false, false, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\x577c2fb1dee74f9b7e02f6c21ad365c4', NULL, '\x5cf403cc85f4f443a2018f93b1fd22da', 1, NULL, NULL, NULL, 'unfinished', NULL, NULL, NULL);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (6, 'example.invalid/team/app:/fixture/app', 's-64adc96e', 'e90aee0c074fadc116ec', '560c913e68974b94', NULL, 'Retired', 'author', 'adb91fbacb26737b2fc9851484432dfc2587a4e5', 'trunk', NULL, 17, 1, '2026-12-29T16:42:13.929Z', true, true, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\x87201f3d0bb64079ba46bd7e7a80efee', NULL, '\x5cf403cc85f4f443a2018f93b1fd22da', 1, NULL, NULL, '[{"at":"2026-12-29T16:42:14.032Z","author":"author"}]', 'retired', 1, NULL, NULL);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (4, 'example.invalid/team/app:/fixture/app', 'everything', '18ad83ac17e9ebb5b0bb', NULL, 'conversation', 'Slow export', 'author', 'adb91fbacb26737b2fc9851484432dfc2587a4e5', 'trunk', NULL, 15, 7, '2026-12-29T16:42:13.631Z', true, true, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\xaca1b0eeee483ca68da8e8d9bc257e9c', '\xaca1b0eeee483ca68da8e8d9bc257e9c', '\x5cf403cc85f4f443a2018f93b1fd22da', 1, '2026-12-29T16:42:13.693Z', NULL, '[{"at":"2026-12-29T16:42:13.785Z","author":"author"},{"at":"2026-12-29T16:42:13.868Z","author":"author","undoes":true}]', 'concluded', 7, NULL, '[[3,4]]');
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (3, 'example.invalid/team/app:/fixture/app', 'imported', '31dc63e02b4be730d98f', NULL, NULL, 'Slow export', 'author', '0123456789abcdef0123456789abcdef01234567', 'trunk', NULL, 8, 6, '2026-12-25T10:05:00.507Z', true, false, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\xe2f9f60b3074957ba960677e72400e82', '\xe2f9f60b3074957ba960677e72400e82', '\x5cf403cc85f4f443a2018f93b1fd22da', 1, NULL, NULL, NULL, 'replaced', 6, '18ad83ac17e9ebb5b0bb', NULL);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (7, 'example.invalid/team/app:/fixture/app', 'binned', '7e2d70fc6bc57ea2b783', NULL, NULL, NULL, 'author', NULL, NULL, '2026-12-29T16:42:14.197Z', 18, 1, '2026-12-29T16:42:14.107Z', false, true, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\x505e7273606a4bfc5c3e9028db861f2d', '\x505e7273606a4bfc5c3e9028db861f2d', '\x5cf403cc85f4f443a2018f93b1fd22da', 1, NULL, NULL, NULL, 'unfinished', NULL, NULL, NULL);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (8, 'example.invalid/team/app:/fixture/app', 'binned', '708be7c7a570e69e906a', NULL, NULL, NULL, 'author', NULL, NULL, NULL, 19, 1, '2026-12-29T16:42:14.200Z', false, true, '\xb21b31e8741bfa20fb80e9aeb48f7bda', '\x505e7273606a4bfc5c3e9028db861f2d', '\x505e7273606a4bfc5c3e9028db861f2d', '\x5cf403cc85f4f443a2018f93b1fd22da', 1, NULL, NULL, NULL, 'unfinished', NULL, NULL, NULL);
INSERT INTO thinkserver.sessions OVERRIDING SYSTEM VALUE VALUES (9, 'second', 's-cc8557c0', 'c4fd8e4a06e93b9ff0fd', 'e3b29de5db4727eb', NULL, NULL, 'author', NULL, NULL, NULL, 20, 1, '2026-12-29T16:42:14.260Z', true, true, '\xf6340b9d9688d53cc19ad93e4b3ddb13', '\x7b10dc01d573dc62191a05cf703741c0', NULL, '\x5cf403cc85f4f443a2018f93b1fd22da', 2, NULL, NULL, NULL, 'concluded', 1, NULL, NULL);
INSERT INTO thinkserver.store VALUES (2, '\xf1feab6132100d1cf344295a4e1582727c84f201da9facd828b756da129de5f0');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, 1, NULL, true, false, NULL, '2026-12-29T16:42:12+00:00', '{"thought":"","thoughtNumber":1,"totalThoughts":1,"nextThoughtNeeded":false,"id":"git:6249c959c31fe8fec00f:0"}', 'Batch the mail because the relay allows ten connections a minute.', NULL);
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (3, 3, 1, 1, NULL, false, false, NULL, '2026-12-25T10:05:00.500Z', '{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author","id":"30187904-0882-4259-8077-000000000001"}', 'Why is the café''s export slow? 迁移 🚀
Second line [0m', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (4, 3, 2, 2, NULL, false, false, NULL, '2026-12-25T10:05:00.502Z', '{"thought":"","thoughtNumber":2,"totalThoughts":9,"nextThoughtNeeded":true,"needsMoreThoughts":true,"author":"author","id":"30187904-0882-4259-8077-000000000002"}', 'The disk is the limit.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (5, 3, 3, 3, 2, false, true, 'queries', '2026-12-25T10:05:00.503Z', '{"thought":"","thoughtNumber":3,"totalThoughts":9,"nextThoughtNeeded":true,"isRevision":true,"revisesThought":2,"branchFromThought":2,"branchId":"queries","author":"author","id":"30187904-0882-4259-8077-000000000003"}', 'The queries are the limit.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (6, 3, 4, 4, NULL, false, false, 'queries', '2026-12-25T10:05:00.503Z', '{"thought":"","thoughtNumber":4,"totalThoughts":9,"nextThoughtNeeded":true,"branchId":"queries","branchStatus":"adopted","author":"author","id":"30187904-0882-4259-8077-000000000004"}', 'Measured: adopt this.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (7, 3, 5, 3, NULL, false, false, NULL, '2026-12-25T10:05:00.506Z', '{"thought":"","thoughtNumber":3,"totalThoughts":9,"nextThoughtNeeded":true,"availableTools":["read",{"name":"bash","description":"Runs commands"}],"recommendedTools":[{"tool_name":"bash","confidence":0.9,"rationale":"Timing","priority":1,"suggested_inputs":{"n":[1,null]},"alternatives":["read"]}],"remainingSteps":["Compare"],"original":{"thought":"Now use the shell to time it.","availableTools":["read",{"name":"bash","description":"Runs commands"}],"recommendedTools":[{"tool_name":"bash","confidence":0.9,"rationale":"Timing","priority":1,"suggested_inputs":{"n":[1,null]},"alternatives":["read"]}],"remainingSteps":["Compare"]},"author":"author","id":"30187904-0882-4259-8077-000000000005"}', 'Now [redacted: possible prompt-injection text] to time it.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (8, 3, 6, 4, NULL, true, false, NULL, '2026-12-25T10:05:00.507Z', '{"thought":"","thoughtNumber":4,"totalThoughts":9,"nextThoughtNeeded":false,"stage":"Conclusion","tags":["sql"],"axiomsUsed":["Measure first"],"assumptionsChallenged":["Disks are slow"],"author":"author","id":"30187904-0882-4259-8077-000000000006"}', 'Fetch all rows in one query.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (9, 4, 1, 1, NULL, false, false, NULL, '2026-12-29T16:42:13.521Z', '{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}', 'Why is the café''s export in jobs/export.py slow? 迁移 🚀', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (10, 4, 2, 2, NULL, false, false, NULL, '2026-12-29T16:42:13.603Z', '{"thought":"","thoughtNumber":2,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}', 'The disk is the limit.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (11, 4, 3, 3, NULL, false, false, NULL, '2026-12-29T16:42:13.608Z', '{"thought":"","thoughtNumber":3,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}', 'A step that was wound back.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (12, 4, 4, 3, 3, false, false, NULL, '2026-12-29T16:42:13.612Z', '{"thought":"","thoughtNumber":3,"totalThoughts":9,"nextThoughtNeeded":true,"rewinds":true,"author":"author"}', 'Each order loads its customer.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (13, 4, 5, 4, 2, false, false, NULL, '2026-12-29T16:42:13.619Z', '{"thought":"","thoughtNumber":4,"totalThoughts":9,"nextThoughtNeeded":true,"isRevision":true,"revisesThought":2,"author":"author"}', 'The queries are the limit.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (14, 4, 6, 5, NULL, false, true, 'workers', '2026-12-29T16:42:13.625Z', '{"thought":"","thoughtNumber":5,"totalThoughts":9,"nextThoughtNeeded":true,"branchFromThought":4,"branchId":"workers","branchStatus":"rejected","author":"author"}', 'Workers would multiply the queries.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (15, 4, 7, 6, NULL, true, false, NULL, '2026-12-29T16:42:13.631Z', '{"thought":"","thoughtNumber":6,"totalThoughts":9,"nextThoughtNeeded":false,"author":"author"}', 'Load the customers at once.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (16, 5, 1, 1, NULL, false, false, NULL, '2026-12-29T16:42:13.695Z', '{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}', 'It began here.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (17, 6, 1, 1, NULL, true, false, NULL, '2026-12-29T16:42:13.929Z', '{"thought":"","thoughtNumber":1,"totalThoughts":1,"nextThoughtNeeded":false,"author":"author"}', 'We deploy on Tuesdays.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (18, 7, 1, 1, NULL, false, false, NULL, '2026-12-29T16:42:14.107Z', '{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}', 'Cleared long ago.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (19, 8, 1, 1, NULL, false, false, NULL, '2026-12-29T16:42:14.200Z', '{"thought":"","thoughtNumber":1,"totalThoughts":9,"nextThoughtNeeded":true,"author":"author"}', 'In its place.', 'author');
INSERT INTO thinkserver.thoughts OVERRIDING SYSTEM VALUE VALUES (20, 9, 1, 1, NULL, true, false, NULL, '2026-12-29T16:42:14.260Z', '{"thought":"","thoughtNumber":1,"totalThoughts":1,"nextThoughtNeeded":false,"author":"author"}', 'It is in another project.', 'author');
INSERT INTO thinkserver.told VALUES ('\x656cda8deb4880b7a7ab248afb14e578', 4, '2026-12-29T16:42:13.693Z');
INSERT INTO thinkserver.tombstones VALUES ('copy:f0f8e3dce61c30f8d852', 1);
INSERT INTO thinkserver.tombstones VALUES ('git:3773f7b6c824ce21c6b3', 1);
INSERT INTO thinkserver.visits VALUES (4, '\xec63015ef352d913959b2e52eadd830a', 9);
INSERT INTO thinkserver.visits VALUES (5, '\xf9449484b66bb6921992ea9d08ea9343', 16);
SELECT pg_catalog.setval('thinkserver.checkouts_id_seq', 2, true);
SELECT pg_catalog.setval('thinkserver.replacements_id_seq', 2, true);
SELECT pg_catalog.setval('thinkserver.repositories_id_seq', 2, true);
SELECT pg_catalog.setval('thinkserver.sessions_id_seq', 9, true);
SELECT pg_catalog.setval('thinkserver.thoughts_id_seq', 20, true);
ALTER TABLE ONLY thinkserver.branches
    ADD CONSTRAINT branches_pkey PRIMARY KEY (session, name_digest);
ALTER TABLE ONLY thinkserver.checkouts
    ADD CONSTRAINT checkouts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY thinkserver.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY thinkserver.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (session, "position");
ALTER TABLE ONLY thinkserver.erased
    ADD CONSTRAINT erased_pkey PRIMARY KEY (session);
ALTER TABLE ONLY thinkserver.followed
    ADD CONSTRAINT followed_pkey PRIMARY KEY (repository, place_digest, kind);
ALTER TABLE ONLY thinkserver.indexed_repositories
    ADD CONSTRAINT indexed_repositories_pkey PRIMARY KEY (repository);
ALTER TABLE ONLY thinkserver.indexed_sessions
    ADD CONSTRAINT indexed_sessions_pkey PRIMARY KEY (session);
ALTER TABLE ONLY thinkserver.inherited
    ADD CONSTRAINT inherited_pkey PRIMARY KEY (address_digest);
ALTER TABLE ONLY thinkserver.mentions
    ADD CONSTRAINT mentions_pkey PRIMARY KEY (session, path_digest, resolved);
ALTER TABLE ONLY thinkserver.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (repository, term, block) INCLUDE (bits);
ALTER TABLE ONLY thinkserver.replacements
    ADD CONSTRAINT replacements_old_new_key UNIQUE (old, new);
ALTER TABLE ONLY thinkserver.replacements
    ADD CONSTRAINT replacements_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.repositories
    ADD CONSTRAINT repositories_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.thoughts
    ADD CONSTRAINT thoughts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY thinkserver.told
    ADD CONSTRAINT told_pkey PRIMARY KEY (digest, session);
ALTER TABLE ONLY thinkserver.tombstones
    ADD CONSTRAINT tombstones_pkey PRIMARY KEY (source, repository);
ALTER TABLE ONLY thinkserver.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (session, visitor_digest);
CREATE INDEX branched ON thinkserver.thoughts USING btree (session, "position") WHERE (branch IS NOT NULL);
CREATE INDEX by_author ON thinkserver.sessions USING btree (repository, author_digest, recency);
CREATE INDEX by_file ON thinkserver.mentions USING btree (path_digest, session);
CREATE INDEX by_folded_name ON thinkserver.sessions USING btree (folded_digest) WHERE (folded_digest IS NOT NULL);
CREATE INDEX by_path ON thinkserver.mentions USING btree ("left"(path, 500));
CREATE INDEX by_project ON thinkserver.sessions USING btree (project_digest, recency);
CREATE INDEX by_recency ON thinkserver.sessions USING btree (repository, recency);
CREATE INDEX by_source ON thinkserver.sessions USING btree (source) WHERE (source IS NOT NULL);
CREATE INDEX by_token ON thinkserver.sessions USING btree (token);
CREATE INDEX by_visitor ON thinkserver.visits USING btree (visitor_digest, recency);
CREATE INDEX checkouts_birthmark_idx ON thinkserver.checkouts USING hash (clone_id);
CREATE INDEX checkouts_main_idx ON thinkserver.checkouts USING hash (main);
CREATE INDEX checkouts_origin_idx ON thinkserver.checkouts USING hash (origin);
CREATE INDEX checkouts_project_idx ON thinkserver.checkouts USING hash (project);
CREATE INDEX conclusions ON thinkserver.thoughts USING btree (session, "position") WHERE concludes;
CREATE UNIQUE INDEX in_order ON thinkserver.thoughts USING btree (session, "position");
CREATE INDEX indexed_sessions_repository_session_idx ON thinkserver.indexed_sessions USING btree (repository, session);
CREATE UNIQUE INDEX live_names ON thinkserver.sessions USING btree (name_digest, project_digest, repository) WHERE (trashed_at IS NULL);
CREATE INDEX renumbered ON thinkserver.thoughts USING btree (session, number) WHERE (number <> "position");
CREATE INDEX replacements_new_idx ON thinkserver.replacements USING btree (new);
CREATE INDEX revisions ON thinkserver.thoughts USING btree (session, revises) WHERE (revises IS NOT NULL);
CREATE INDEX told_session_idx ON thinkserver.told USING btree (session);
CREATE INDEX trashed_names ON thinkserver.sessions USING btree (name_digest) WHERE (trashed_at IS NOT NULL);
CREATE INDEX unindexed ON thinkserver.sessions USING btree (repository, id) WHERE unindexed;
CREATE INDEX unresolved ON thinkserver.mentions USING btree (session) WHERE (NOT resolved);
