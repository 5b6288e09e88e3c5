; Ruby: Minitest, test-unit and RSpec. The roles are described in src/syntax/roles.rs.

[(body_statement) (block_body) (then) (do) (begin) (else) (ensure)] @block
(if_modifier body: (_) @statement)
(unless_modifier body: (_) @statement)
((call method: (identifier) @_name) @import (#any-of? @_name "require" "require_relative"))
(method name: (_) @function.name) @function
(singleton_method name: (_) @function.name) @function
[(block) (do_block) (lambda)] @closure
[(if) (unless) (if_modifier) (unless_modifier)] @branch
[(elsif) (else) (when) (in_clause)] @statement @branch @else
[(for) (while) (until)] @loop
((call method: (identifier) @_name block: (_)) @loop (#match? @_name "^(each|times$|upto$)"))
(rescue) @statement @catch
(rescue_modifier) @skip.item
[(begin) (ensure)] @statement @control
(case) @control
[(return) (next)] @return
(break) @break

[(string) (chained_string) (bare_string) (heredoc_body)] @string
(heredoc_body) @here-document
(interpolation) @code
[(heredoc_beginning) (heredoc_end) (empty_statement)] @layout
(parenthesized_statements ["(" ")"] @layout)
(argument_list ["(" ")"] @layout)
(block ["{" "}"] @layout)
(do_block ["do" "end"] @layout)
(assignment left: [(identifier) (constant) (instance_variable) (left_assignment_list)] @binding.name right: (_) @binding.value) @binding
[(method_parameters) (block_parameters) (lambda_parameters) (exception_variable)] @parameters
(for pattern: (_) @parameters)
[(call) (lambda)] @computed
[(array) (hash)] @list
[(bare_string) (bare_symbol)] @row

((method name: (_) @test.name) @test (#match? @test.name "^test"))
((call !receiver method: (identifier) @_name arguments: (argument_list . (_) @test.name) block: (_)) @test
  (#match? @_name "^[xf]?(it|specify|example|scenario|test|should|its)$"))
((call !receiver method: (identifier) @test.name !arguments block: (_)) @test (#match? @test.name "^[xf]?(it|specify)$"))
((method name: (_) @set-up) (#eq? @set-up "setup"))
((call method: (identifier) @set-up block: (_)) (#any-of? @set-up "before" "setup" "around"))

(call method: (identifier) @assertion
  (#match? @assertion "^(assert|refute|must_|wont_|should(_not|_receive)?$|expect(_any_instance_of)?$|expects$|it_behaves_like$|include_examples$)"))
((identifier) @assertion (#any-of? @assertion "is_expected" "should"))
(call !receiver method: (identifier) @assertion (#match? @assertion "^(check|verify)"))
(call method: (identifier) @_name arguments: (_) @operands (#match? @_name "^(assert|refute)(_not)?(_nil|_empty)?$") (#set! count "1"))
(call method: (identifier) @_name arguments: (_) @operands
  (#match? @_name "^(assert|refute)(_not)?_(equal|match|includes|same|kind_of|instance_of|respond_to)$") (#set! count "2"))
(call method: (identifier) @_name arguments: (argument_list (_) . (string) @message .) (#any-of? @_name "to" "not_to" "to_not"))
((identifier) @failure (#eq? @failure "flunk"))
((identifier) @throw (#any-of? @throw "raise" "fail"))

(call !receiver method: (identifier) @skip (#match? @skip "^(skip|omit|pend|pending)(_if|_unless)?$"))
(body_statement (identifier) @skip (#any-of? @skip "skip" "omit" "pend" "pending" "exit"))
(block_body (identifier) @skip (#any-of? @skip "skip" "omit" "pend" "pending"))
(then (identifier) @skip (#any-of? @skip "skip" "omit" "pend" "pending"))
(_ body: (identifier) @skip (#any-of? @skip "skip" "omit" "pend" "pending"))
((call) @skip (#match? @skip "^(exit!?[( ](0|true)|(omit|skip)_(if|unless))"))
(call method: (identifier) @_name arguments: (_) @message (#any-of? @_name "skip" "omit" "pend" "pending" "flunk"))
(call method: (identifier) @skip.item (#match? @skip.item "^x(it|specify|example|scenario|describe|context)$"))
(call method: (identifier) @skip.file (#match? @skip.file "^f(it|describe|context)$"))
(call method: (identifier) @_name arguments: (argument_list [(pair) (simple_symbol)] @skip.item)
  (#any-of? @_name "it" "specify" "example" "scenario" "describe" "context") (#match? @skip.item "^:?(skip|pending|if|unless)\\b"))
(call method: (identifier) @_name arguments: (argument_list [(pair) (simple_symbol)] @skip.file)
  (#any-of? @_name "it" "specify" "describe" "context") (#match? @skip.file "^:?focus\\b"))
(pair key: (_) @_key value: (string) @message (#any-of? @_key "skip" "pending"))
(body_statement (identifier) @_access . (method name: (_) @skip.item) (#any-of? @_access "private" "protected") (#match? @skip.item "^test"))
((class !superclass name: (_) @skip.item))
