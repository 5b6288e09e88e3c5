; Swift: XCTest, Swift Testing and Quick. The roles are described in src/syntax/roles.rs.

[(statements) (class_body) (enum_class_body)] @block
(attribute) @annotation
(import_declaration) @import
(function_declaration name: (simple_identifier) @function.name) @function
(lambda_literal) @closure
[(if_statement) (guard_statement)] @branch
(if_statement (else) . [(if_statement) (statements)] @statement @branch @else)
(if_statement (else) . "{" . (statements) @statement @branch @else)
(switch_entry) @statement @branch @else
[(for_statement) (while_statement) (repeat_while_statement)] @loop
(catch_block) @statement @catch
[(do_statement) (switch_statement)] @control
((control_transfer_statement) @return (#match? @return "^return"))
((control_transfer_statement) @break (#match? @break "^(break|continue)"))

[(line_string_literal) (multi_line_string_literal)] @string
(interpolated_expression) @code
(if_statement ["{" "}"] @layout)
((try_operator) @layout (#eq? @layout "try"))
(property_declaration name: (pattern) @binding.name value: (_) @binding.value) @binding
((assignment target: (_) @binding.name operator: "=" result: (_) @binding.value) @binding (#not-match? @binding.name "[.\\[]"))
[(parameter) (lambda_parameter)] @parameters
(for_statement item: (_) @parameters)
[(call_expression) (lambda_literal) (constructor_expression)] @computed
[(array_literal) (dictionary_literal)] @list

((function_declaration name: (simple_identifier) @test.name . "(" . ")") @test (#match? @test.name "^test"))
((attribute) @marks.test (#match? @marks.test "^@Test\\b"))
((attribute (array_literal) @cases) @_test (#match? @_test "^@Test\\b"))
((call_expression . (simple_identifier) @_name (call_suffix (value_arguments) @test.name)) @test (#match? @_name "^[xf]?it$"))
((simple_identifier) @set-up (#match? @set-up "^setUp"))

(call_expression (simple_identifier) @assertion (#match? @assertion "^(XCTAssert|XCTUnwrap$|[aA]ssert|expect($|[A-Z])|check|verify|wait$|fulfillment$|waitForExpectations$|confirmation$)"))
(macro_invocation (simple_identifier) @assertion (#any-of? @assertion "expect" "require"))
(call_expression (simple_identifier) @_name (call_suffix (value_arguments . (_) . (value_argument) @message))
  (#match? @_name "^XCT(Assert(True|False|Nil|NotNil|NoThrow|ThrowsError)?|Unwrap|Skip(If|Unless))$") (#match? @message "^\""))
(call_expression (simple_identifier) @_name (call_suffix (value_arguments . (_) . (_) (value_argument) @message))
  (#match? @_name "^XCTAssert(Equal|NotEqual|Identical|Greater|Less)") (#match? @message "^\""))
(macro_invocation (call_suffix (value_arguments . (_) . (value_argument) @message)) (#match? @message "^\""))
((call_expression . (_) @failure (call_suffix) @message) (#any-of? @failure "XCTFail" "Issue.record" "fail"))
(throw_keyword) @throw
(try_operator) @check

((call_expression . (simple_identifier) @_name) @skip (#match? @_name "^(XCTSkip|XCTExpectFailure)"))
(call_expression . (simple_identifier) @_name (call_suffix) @message (#eq? @_name "XCTSkip"))
(attribute (call_expression) @skip (#match? @skip "^\\.(disabled|enabled)"))
((attribute) @skip (#match? @skip "^@available\\(\\*, *unavailable"))
(attribute (call_expression (call_suffix (value_arguments (value_argument . (line_string_literal)) @message))))
(call_expression . (simple_identifier) @skip.item (#any-of? @skip.item "withKnownIssue" "xit" "xdescribe" "xcontext"))
(call_expression . (simple_identifier) @skip.file (#any-of? @skip.file "fit" "fdescribe" "fcontext"))
((directive) @statement @directive (#match? @directive "^#(if|else|endif)"))
((function_declaration (modifiers [(visibility_modifier) (property_modifier)] @skip.item) name: (simple_identifier) @_name)
  (#match? @_name "^test") (#any-of? @skip.item "private" "fileprivate" "static"))
((class_declaration "class" @skip.item name: (_) . body: (_) @_body) (#not-match? @_body "@Test"))
