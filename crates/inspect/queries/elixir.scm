; Elixir: ExUnit. The roles are described in src/syntax/roles.rs.

[(do_block) (else_block) (rescue_block) (catch_block) (after_block) (body)] @block
(pair key: (_) @_key value: (_) @statement (#match? @_key "^(do|else):"))
((unary_operator operand: (call target: (identifier) @_name)) @annotation (#eq? @_name "tag"))
((call target: (identifier) @_name) @import (#any-of? @_name "alias" "import" "require"))
((call target: (identifier) @_kind
  (arguments . [(identifier) @function.name (call target: (identifier) @function.name) (binary_operator left: (call target: (identifier) @function.name))])) @function
  (#any-of? @_kind "def" "defp" "defmacro" "defmacrop"))
(anonymous_function) @closure
((call target: (identifier) @_name) @branch (#any-of? @_name "if" "unless" "with"))
(else_block) @statement @branch @else
(do_block (stab_clause) @branch @else)
((call target: (identifier) @_name) @loop (#eq? @_name "for"))
((call target: (dot) @_name) @loop (#eq? @_name "Enum.each"))
[(rescue_block) (catch_block)] @statement @catch
((call target: (identifier) @_name) @control (#any-of? @_name "try" "case" "cond" "receive"))

[(string) (charlist)] @string
(sigil (quoted_content) @string)
(interpolation) @code
(block ["(" ")"] @layout)
(call target: (identifier) @_name (arguments ["(" ")"] @layout) (#match? @_name "^(assert|refute)"))
(unary_operator "@" @layout)
(binary_operator left: (_) @binding.name operator: "=" right: (_) @binding.value) @binding
((unary_operator "@" operand: (call target: (identifier) @binding.name (arguments (_) @binding.value))) @binding)
(binary_operator left: (_) @parameters operator: "<-")
(anonymous_function (stab_clause left: (_) @parameters))
(call target: (identifier) @_kind (arguments . (alias) @definition) (#eq? @_kind "defmodule"))
[(call) (anonymous_function)] @computed
(list) @list
; The formatter drops the brackets of a last keyword list.
(arguments (list "[" @layout . (keywords) . "]" @layout) .)

((call target: (identifier) @_name (arguments . (_) @test.name) (do_block)) @test (#any-of? @_name "test" "property"))
((call target: (identifier) @_name (arguments . (_) @test.name (keywords))) @test (#eq? @_name "test"))
((call target: (identifier) @set-up) (#any-of? @set-up "setup" "setup_all"))

(call target: [(identifier) @assertion (dot right: (identifier) @assertion)] (#match? @assertion "^(assert|refute|catch_(error|exit|throw)$|doctest$|expect$)"))
(call target: (identifier) @assertion (#match? @assertion "^(check_|verify)"))
; A match fails the test when it does not hold.
(binary_operator left: [(tuple) (atom) (map) (list) (unary_operator) (integer) (string) (boolean)] operator: "=") @check
(call target: (identifier) @_name (arguments) @operands (#any-of? @_name "assert" "refute") (#set! count "1"))
(call target: (identifier) @failure (arguments) @message (#eq? @failure "flunk"))
(call target: (identifier) @throw (#eq? @throw "raise"))

((unary_operator) @skip (#match? @skip "^@tag[ (].*\\b(skip|pending|disabled)\\b"))
((unary_operator) @skip.siblings (#match? @skip.siblings "^@(module|describe)tag[ (].*\\b(skip|pending|disabled)\\b"))
(pair key: (_) @_key value: (string) @message (#match? @_key "^skip:"))
((call) @skip.file (#match? @skip.file "^(?s)ExUnit\\.(start|configure)\\(.*\\b(exclude|only_test_ids|autorun):"))
