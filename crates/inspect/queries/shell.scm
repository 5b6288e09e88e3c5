; Shell scripts, bats and shUnit2. The roles are described in src/syntax/roles.rs.

[(do_group) (subshell)] @block
((compound_statement) @block (#match? @block "^\\{"))
(if_statement "then" (_) @statement)
(elif_clause "then" (_) @statement)
(else_clause (_) @statement)
(case_item ")" (_) @statement)
(list "||" @layout . (_) @statement) @fallback
(function_definition name: (_) @function.name @word) @function
(if_statement) @branch
[(elif_clause) (else_clause) (case_item)] @statement @branch @else
[(for_statement) (c_style_for_statement) (while_statement)] @loop
(case_statement) @control
((command) @return (#match? @return "^return\\b"))
((command) @break (#match? @break "^(break|continue)\\b"))

[(word) (number) (string) (raw_string) (concatenation) (heredoc_body)] @string
(command_name (word) @word)
[(simple_expansion) (expansion) (command_substitution) (arithmetic_expansion)] @code
[(command_substitution) (process_substitution)] @inert @computed
(simple_expansion "$" @layout)
(expansion ["${" "}"] @layout)
(test_command ["[" "]" "[[" "]]"] @layout)
(command name: (_) @layout (#eq? @layout "test"))
(command name: (_) @_name argument: (word) @word (#eq? @_name "test") (#match? @word "^(-[a-z]+|!?=|!)$"))
[(heredoc_start) (heredoc_end)] @layout
(variable_assignment name: (variable_name) @binding.name value: (_) @binding.value) @binding
(for_statement variable: (_) @parameters)
(for_statement [(word) (number) (string) (raw_string) (concatenation)] @row)
(array (_) @row)
(while_statement (command name: (_) @_name argument: (word) @parameters @word) (#eq? @_name "read"))
(redirected_statement body: (while_statement) redirect: (heredoc_redirect (heredoc_body) @cases))

((function_definition name: (_) @test.name) @test (#match? @test.name "^@?test"))
((function_definition name: (_) @set-up) (#match? @set-up "^(?i)(oneTime)?set_?up"))

; Any command but those that prepare a test may be what makes it fail.
(command name: (_) @assertion
  (#not-match? @assertion "^(\\.|:|break|cat|cd|chmod|continue|cp|echo|exec|exit|git|ln|load|mkdir|mktemp|mv|popd|printf|pushd|read|return|rm|run|set|shift|shopt|skip|sleep|source|touch|trap|true|umask|false|fail|die)$"))
(test_command) @assertion
((compound_statement) @assertion (#match? @assertion "^\\(\\("))
((redirected_statement body: (command) redirect: (file_redirect destination: (_) @assertion)) (#match? @assertion "(?i)expect|want"))
(command name: (_) @_name argument: (word) @case (#eq? @_name "set") (#eq? @case "pipefail"))
(command name: (_) @failure (#any-of? @failure "false" "fail" "die"))
(command name: (_) @_name argument: (_) @message (#any-of? @_name "fail" "die" "skip"))
((command) @failure (#match? @failure "^(exit|return) +[^0 ]") (#not-match? @failure "\\$\\?"))
((variable_assignment) @failure (#match? @failure "^(?i)(\\w*fail\\w*|status|rc|ret|err|errors|bad)=(1$|\\$\\(\\()"))
(negated_command) @lenient
(list "&&" @layout . (_) @statement) @branch @lenient

((command) @skip (#match? @skip "^(exit( +(0|\"?\\$\\?\"?))?$|skip\\b|startSkipping|exec +[\\w/.:])"))
((command) @skip.file (#match? @skip.file "^trap .*exit 0"))
(_ [(command) (test_command) (pipeline)] @skip.item . "&")
