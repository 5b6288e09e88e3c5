INSERT INTO events VALUES
(1, 1798895165276, NULL, '"run_started"'),
(2, 1798895165276, 'local:1:b80a3aca', '{"planned":{"task":{"kind":"issue","source":"local","id":"1","key_id":null,"title":"Issue 1","body":"# Issue 1\n\nDo it.","origin":".shipwheel/issues/001.md","criteria":[],"depends_on":[],"unresolved":[],"priority":null,"labels":[],"standing":"open","design":null,"background":null,"phases":[]}}}'),
(3, 1798895165352, NULL, '{"green":{"stamp":"9fd9c7ec2a450c75e50a34b939fd9cb3e49d1ba2:0477b8e3f09e99d8"}}'),
(4, 1798895165354, 'local:1:b80a3aca', '{"started":{"step":{"rebase":{"onto":[]}}}}'),
(5, 1798895165358, 'local:1:b80a3aca', '{"rebased":{"branch":"feat/issue-1-issue-1","head":{"commit":"47281649d3cfa11482da3e5eb59e98677ee7631e","tree":"9fd9c7ec2a450c75e50a34b939fd9cb3e49d1ba2","fork":"47281649d3cfa11482da3e5eb59e98677ee7631e","measure":{"files":[],"changed_lines":0,"has_binary":false,"docs_only":false,"held":[],"violations":[],"conflict_markers":[],"secrets":[]}},"stacked_on":[],"conflicts":[]}}'),
(6, 1798895165358, 'local:1:b80a3aca', '{"finished":{"step":{"rebase":{"onto":[]}}}}'),
(7, 1798895165358, 'local:1:b80a3aca', '{"started":{"step":{"dev":{"duty":"implement","corrections":0}}}}'),
(8, 1798895165433, 'local:1:b80a3aca', '{"spent":{"role":"dev","agent":"scripted","provider":"scripted","usage":{"cost_usd":0.01,"unpriced_tokens":0},"answered":true,"prompt_version":"b1de3333","took_ms":20}}'),
(9, 1798895165433, 'local:1:b80a3aca', '{"developed":{"verdict":{"status":"done","summary":"Did item 1."},"head":{"commit":"9c9cc34f7cb555590a31e1498cff036bb2f1fe85","tree":"f0c02d50dedcc27f39e40e8ed9069b9f892280b1","fork":"47281649d3cfa11482da3e5eb59e98677ee7631e","measure":{"files":["item-1.txt"],"changed_lines":1,"has_binary":false,"docs_only":false,"held":[],"violations":[],"conflict_markers":[],"secrets":[]}},"corrections":0}}'),
(10, 1798895165433, 'local:1:b80a3aca', '{"finished":{"step":{"dev":{"duty":"implement","corrections":0}}}}'),
(11, 1798895165433, 'local:1:b80a3aca', '{"lane_set":{"lane":"quick"}}'),
(12, 1798895165433, 'local:1:b80a3aca', '{"started":{"step":"checks"}}');
