; C, and what C++ shares with it: GoogleTest, Catch2, doctest, Unity, Check and cmocka.
; The roles are described in src/syntax/roles.rs.

(compound_statement) @block
(if_statement consequence: (_) @statement)
(else_clause (_) @statement)
(for_statement body: (_) @statement)
(while_statement body: (_) @statement)
(case_statement ":" (_) @statement)
[(preproc_if) (preproc_ifdef) (preproc_elif) (preproc_else)] @statement @branch
(preproc_if condition: (_) (_) @statement)
(preproc_elif condition: (_) (_) @statement)
(preproc_ifdef name: (_) (_) @statement)
(preproc_else (_) @statement)
(preproc_include) @import
(function_definition declarator: [
  (function_declarator declarator: (_) @function.name)
  (pointer_declarator declarator: (function_declarator declarator: (_) @function.name))]) @function
(preproc_function_def name: (_) @function.name) @function
(if_statement) @branch
(else_clause) @statement @branch @else
(case_statement) @branch @else
[(for_statement) (while_statement) (do_statement)] @loop
(switch_statement) @control
(return_statement) @return
[(break_statement) (continue_statement) (goto_statement)] @break

[(string_literal) (concatenated_string)] @string
(parenthesized_expression ["(" ")"] @layout)
(init_declarator declarator: (_) @binding.name value: (_) @binding.value) @binding
(assignment_expression left: (identifier) @binding.name operator: "=" right: (_) @binding.value) @binding
(parameter_declaration declarator: (_) @parameters)
(call_expression) @computed
(initializer_list) @list

((function_definition declarator: (function_declarator declarator: (_) @_name) @test.name) @test
  (#match? @_name "^((TYPED_)?TEST(_F|_P)?|Test|START_TEST|BOOST_\\w+_TEST_CASE)$"))
((function_definition declarator: (function_declarator declarator: (_) @test.name)) @test (#match? @test.name "^test_"))
; The parser takes a macro with a title for a call, and the body for the next statement.
((expression_statement (call_expression function: (_) @_name arguments: (_ . (_) @test.name))) @statement @test . (compound_statement) @statement.last @closure
  (#match? @_name "^(TEST_CASE|SCENARIO|TEMPLATE_TEST_CASE)"))
((function_definition declarator: (function_declarator declarator: (_) @set-up)) (#match? @set-up "(?i)set_?up$"))
; The lines that register a test.
((call_expression function: (_) @_name) @case (#any-of? @_name "RUN_TEST" "tcase_add_test" "cmocka_unit_test" "g_test_add_func" "RUN_ALL_TESTS"))

(call_expression function: (_) @assertion (#match? @assertion "^(\\w*(ASSERT|EXPECT)|(\\w+_)?assert|(BOOST_|STATIC_)?(CHECK|REQUIRE)|BOOST_TEST)"))
(expression_statement (call_expression function: (identifier) @assertion) (#match? @assertion "^(check|verify|expect)"))
((preproc_arg) @assertion (#match? @assertion "(?i)assert|expect_"))
(call_expression function: (_) @_name arguments: (argument_list (string_literal) @message .) (#match? @_name "_MESSAGE$|_msg$"))
(call_expression function: (_) @failure arguments: (_) @message (#match? @failure "^(FAIL|ADD_FAILURE|TEST_FAIL(_MESSAGE)?|fail|fail_msg|abort|ck_abort(_msg)?)$"))
((call_expression) @failure (#match? @failure "^exit\\(([1-9]|EXIT_FAILURE)"))
((return_statement) @throw (#match? @throw "^return (1|EXIT_FAILURE);"))

(call_expression function: (_) @skip arguments: (_) @message (#match? @skip "^(GTEST_SKIP|SKIP|TEST_IGNORE(_MESSAGE)?|skip|TEST_PASS)$"))
((call_expression) @skip (#match? @skip "^exit\\((0|EXIT_SUCCESS)\\)"))
((type_identifier) @skip.item (#match? @skip.item "^DISABLED_"))
(call_expression function: (_) @_name arguments: (_ (_) @skip.item) (#match? @_name "^(TEST_CASE|SCENARIO)") (#match? @skip.item "\\[(\\.|!hide|!mayfail|!shouldfail)|doctest::(skip|may_fail)"))
((preproc_def name: (_) @skip.file) (#eq? @skip.file "NDEBUG"))
