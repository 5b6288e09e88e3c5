INSERT INTO events VALUES
(1, 1798895168021, NULL, '"run_started"'),
(2, 1798895168022, 'local:1:b80a3aca', '{"planned":{"task":{"kind":"issue","source":"local","id":"1","key_id":null,"title":"Issue 1","body":"# Issue 1\n\nDo it.","origin":".shipwheel/issues/001.md","criteria":[],"depends_on":[],"unresolved":[],"priority":null,"labels":[],"standing":"open","design":null,"background":null,"phases":[]}}}'),
(3, 1798895168057, NULL, '{"green":{"stamp":"9fd9c7ec2a450c75e50a34b939fd9cb3e49d1ba2:0477b8e3f09e99d8"}}'),
(4, 1798895168058, 'local:1:b80a3aca', '{"started":{"step":{"rebase":{"onto":[]}}}}'),
(5, 1798895168060, 'local:1:b80a3aca', '{"rebased":{"branch":"feat/issue-1-issue-1","head":{"commit":"5c8000c8b1fde560eefa55ca9788e4998db7deb5","tree":"9fd9c7ec2a450c75e50a34b939fd9cb3e49d1ba2","fork":"5c8000c8b1fde560eefa55ca9788e4998db7deb5","measure":{"files":[],"changed_lines":0,"has_binary":false,"docs_only":false,"held":[],"violations":[],"conflict_markers":[],"secrets":[]}},"stacked_on":[],"conflicts":[]}}'),
(6, 1798895168060, 'local:1:b80a3aca', '{"finished":{"step":{"rebase":{"onto":[]}}}}'),
(7, 1798895168060, 'local:1:b80a3aca', '{"started":{"step":{"dev":{"duty":"implement","corrections":0}}}}');
