; Rust. The roles are described in src/syntax/roles.rs.

[(block) (declaration_list) (match_block)] @block
(match_arm value: (_) @statement)
(closure_expression body: (_) @statement)
(attribute_item) @annotation
[(use_declaration) (extern_crate_declaration)] @import
(function_item name: (_) @function.name) @function
(macro_definition name: (_) @function.name) @function
(let_declaration pattern: (identifier) @function.name value: (closure_expression)) @function
[(closure_expression) (async_block)] @closure
(if_expression) @branch
(let_declaration alternative: (_)) @branch
(else_clause) @statement @branch @else
(match_arm) @branch @else
[(for_expression) (while_expression) (loop_expression)] @loop
(call_expression function: (field_expression field: (_) @_name) @loop (#eq? @_name "for_each"))
[(match_expression) (unsafe_block)] @control
(expression_statement (block)) @control
((return_expression) @return (#not-match? @return "^return Err"))
[(break_expression) (continue_expression)] @break

[(string_literal) (raw_string_literal)] @string
(parenthesized_expression ["(" ")"] @layout)
(token_tree ["|" "||" "=>"] . (token_tree ["{" "}"] @layout))
(let_declaration pattern: (_) @binding.name value: (_) @binding.value) @binding
(assignment_expression left: (identifier) @binding.name right: (_) @binding.value) @binding
(const_item name: (_) @binding.name value: (_) @binding.value) @binding
(static_item name: (_) @binding.name value: (_) @binding.value) @binding
(parameter pattern: (_) @parameters)
(closure_parameters) @parameters
(for_expression pattern: (_) @parameters)
((call_expression function: (_) @_name) @computed (#not-any-of? @_name "Some" "Ok" "Err"))
[(closure_expression) (struct_expression)] @computed
(array_expression) @list
(macro_invocation macro: (_) @_name (token_tree) @list (#eq? @_name "vec"))

(attribute_item (attribute . (_) @marks.test) (#match? @marks.test "(test|test_case|quickcheck)$"))
((attribute_item) @marks.test-code (#match? @marks.test-code "^#\\[cfg\\((all\\()?([^()]*,\\s*)?test\\b"))
(attribute_item (attribute . (_) @_name arguments: (_) @case) (#match? @_name "^(case|test_case)"))
(mod_item name: (_) @module !body)
; A macro that stands where a function would, and makes a test of its arguments.
(source_file (expression_statement (macro_invocation (token_tree . (identifier) @test.name . ",")) @test @check))
(declaration_list (macro_invocation (token_tree . (identifier) @test.name . ",")) @test @check)

(macro_invocation macro: (_) @assertion (#match? @assertion "(^|::|_)assert|^(expect|ensure)$"))
(call_expression function: (_) @assertion (#match? @assertion "^(\\w+::)*(assert|check|verify)\\w*$"))
(field_expression field: (_) @assertion (#match? @assertion "^(assert|unwrap_err$|expect_err$)"))
((attribute_item) @assertion (#match? @assertion "^#\\[should_panic"))
(macro_invocation macro: (_) @_name (token_tree) @operands (#match? @_name "(^|::|debug_|prop_)assert$") (#set! count "1"))
(macro_invocation macro: (_) @_name (token_tree) @operands (#match? @_name "(^|::|debug_|prop_)assert_(eq|ne)$") (#set! count "2"))
(call_expression function: (field_expression field: (_) @_name) arguments: (arguments (string_literal) @message)
  (#any-of? @_name "expect" "expect_err"))
(macro_invocation macro: (_) @failure (token_tree) @message (#any-of? @failure "panic" "unreachable" "bail"))
[(try_expression) (macro_definition)] @check
((macro_invocation macro: (_) @check) (#not-match? @check "^(e?print(ln)?|dbg|vec|format|todo)$"))
; The parser leaves what a macro is given as tokens.
(token_tree (identifier) @statement @assertion . "!" . (token_tree) @statement.last (#match? @assertion "(^|_)assert|^eqnice"))
(token_tree "#" @statement @skip.siblings . (token_tree) @statement.last (#match? @statement.last "^\\[ignore"))
(token_tree "#" . (token_tree) @case (#eq? @case "[test]"))

((attribute_item (attribute) @skip) (#match? @skip "^(?s)(ignore|should_panic|path|cfg\\(|cfg_attr\\(.*\\bignore\\b)") (#not-eq? @skip "cfg(test)"))
(attribute . (identifier) @_name value: (_) @message (#eq? @_name "ignore"))
((inner_attribute_item (attribute) @skip.siblings) (#match? @skip.siblings "^cfg\\(") (#not-eq? @skip.siblings "cfg(test)"))
((call_expression) @skip (#match? @skip "^(\\w+::)*exit\\(0\\)"))
(call_expression function: (_) @skip.item (#match? @skip.item "^(\\w+::)*catch_unwind$"))
