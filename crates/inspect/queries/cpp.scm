; What C++ adds to c.scm.

[(declaration_list) (field_declaration_list)] @block
(for_range_loop body: (_) @statement)
(using_declaration) @import
(lambda_expression) @closure @computed
(for_range_loop type: (_) @layout declarator: (_) @parameters) @loop
(catch_clause) @statement @catch
(try_statement) @control
(raw_string_literal) @string
(new_expression) @computed
(init_declarator value: (argument_list) @computed)
(static_assert_declaration) @assertion
(static_assert_declaration message: (_) @message)
(throw_statement) @throw
(binary_expression left: (_) @_check operator: "<<" @message right: (_) @message
  (#match? @_check "^(EXPECT_|ASSERT_|FAIL|ADD_FAILURE|GTEST_SKIP)"))
