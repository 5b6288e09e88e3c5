; Java: JUnit, TestNG, AssertJ, Truth and Mockito. The roles are described in src/syntax/roles.rs.

[(block) (class_body) (constructor_body) (interface_body) (switch_block)] @block
(lambda_expression body: (expression) @statement)
(if_statement consequence: (_) @statement)
(for_statement body: (_) @statement)
(enhanced_for_statement body: (_) @statement)
(while_statement body: (_) @statement)
(switch_block_statement_group (statement) @statement)
[(annotation) (marker_annotation)] @annotation
[(import_declaration) (package_declaration)] @import
(method_declaration name: (_) @function.name) @function
(constructor_declaration name: (_) @function.name) @function
(lambda_expression) @closure
(if_statement) @branch
(if_statement alternative: (_) @statement @branch @else)
[(switch_block_statement_group) (switch_rule)] @branch @else
[(for_statement) (enhanced_for_statement) (while_statement) (do_statement)] @loop
(catch_clause) @statement @catch
[(try_statement) (try_with_resources_statement) (switch_expression) (synchronized_statement)] @control
(finally_clause) @statement @control
(return_statement) @return
[(break_statement) (continue_statement)] @break

(string_literal) @string
(parenthesized_expression ["(" ")"] @layout)
(variable_declarator name: (_) @binding.name value: (_) @binding.value) @binding
(assignment_expression left: (identifier) @binding.name operator: "=" right: (_) @binding.value) @binding
(formal_parameter name: (_) @parameters)
(catch_formal_parameter name: (_) @parameters)
(lambda_expression parameters: (_) @parameters)
(enhanced_for_statement type: (_) @layout name: (_) @parameters)
[(method_invocation) (object_creation_expression) (lambda_expression)] @computed
(array_initializer) @list
(method_invocation name: (_) @_name arguments: (_) @list (#any-of? @_name "of" "asList"))

((annotation name: (_) @marks.test) (#match? @marks.test "(Test|TestFactory|TestTemplate|Property|Theory)$"))
((marker_annotation name: (_) @marks.test) (#match? @marks.test "(Test|TestFactory|TestTemplate|Property|Theory)$"))
; JUnit 3 finds a test by its name.
(class_declaration superclass: (_) @_base body: (class_body (method_declaration name: (_) @test.name) @test)
  (#match? @_base "[ .]TestCase$") (#match? @test.name "^test"))
((marker_annotation name: (_) @set-up) (#match? @set-up "Before"))
(annotation name: (_) @_name arguments: (_ [(element_value_array_initializer) @cases (element_value_pair value: (element_value_array_initializer) @cases)])
  (#match? @_name "Source$"))
((method_invocation arguments: (_) @case) @_call (#match? @_call "^(Arguments\\.of|arguments)\\("))
(return_statement (array_creation_expression value: (array_initializer (array_initializer)) @cases))

(assert_statement) @assertion
(assert_statement ":" @message (_) @message)
(method_invocation name: (_) @assertion (#match? @assertion "^(assert|expect($|[A-Z])|andExpect|verify|should$)") (#not-eq? @assertion "assertAll"))
(expression_statement (method_invocation !object name: (_) @assertion) (#match? @assertion "^check"))
((element_value_pair key: (_) @assertion) (#match? @assertion "^expected"))
; JUnit 4 takes the message first and JUnit 5 last. It is a string, perhaps with more added, and not `"a".equals(b)`.
(method_invocation name: (_) @_name arguments: (argument_list . (_) @message . (_) @_last .)
  (#not-match? @_last "^(\\(\\) *-> *)?(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|String\\.format)")
  (#match? @_name "^assert(True|False|Null|NotNull)$") (#match? @message "^\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)"))
(method_invocation name: (_) @_name arguments: (argument_list . (_) . (_) @message .)
  (#match? @_name "^assert(True|False|Null|NotNull)$") (#match? @message "^(\\(\\) *-> *)?(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|String\\.format)"))
(method_invocation name: (_) @_name arguments: (argument_list . (_) @message . (_) . (_) @_last .)
  (#match? @_name "^assert((Not|Array)?Equals|(Not)?Same|That)$") (#match? @message "^\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)") (#not-match? @_last "^(\\(\\) *-> *)?(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|String\\.format)"))
(method_invocation name: (_) @_name arguments: (argument_list . (_) . (_) . (_) @message .)
  (#match? @_name "^assert((Not|Array)?Equals|(Not)?Same|Throws)$") (#match? @message "^(\\(\\) *-> *)?(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|String\\.format)"))
(method_invocation name: (_) @_name arguments: (_) @message (#any-of? @_name "assertWithMessage" "as" "describedAs" "withFailMessage"))
(method_invocation name: (_) @failure arguments: (_) @message (#eq? @failure "fail"))
((throw_statement (object_creation_expression type: (_) @failure arguments: (_) @message)) (#match? @failure "^Assertion"))
(throw_statement) @throw

([(annotation name: (_) @_name) (marker_annotation name: (_) @_name)] @skip (#match? @_name "(^|\\.)(Ignore$|Disabled|Enabled)"))
(annotation name: (_) @_name arguments: (_) @message (#match? @_name "(^|\\.)(Ignore|Disabled)$"))
((element_value_pair) @skip (#match? @skip "^(enabled\\s*=\\s*false|expected)"))
((method_invocation name: (_) @_name) @skip (#match? @_name "^(assume|abort$)"))
(method_invocation name: (_) @_name arguments: (argument_list (string_literal) @message) (#match? @_name "^assume(True|False)$"))
((throw_statement) @skip (#match? @skip "SkipException|TestAbortedException|AssumptionViolated"))
((method_invocation) @skip (#eq? @skip "System.exit(0)"))
(modifiers [(annotation) (marker_annotation)] @_test ["private" "static"] @skip.item (#match? @_test "Test\\b"))
(class_declaration (modifiers "abstract" @skip.item))

; A static import drops the class's name.
(method_invocation object: (identifier) @_class @layout "." @layout (#any-of? @_class "Assert" "Assertions"))
