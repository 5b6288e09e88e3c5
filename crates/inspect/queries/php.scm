; PHP: PHPUnit and Pest. The roles are described in src/syntax/roles.rs.

[(compound_statement) (declaration_list) (switch_block) (colon_block)] @block
(arrow_function body: (_) @statement)
(if_statement body: (_) @statement)
(else_clause body: (_) @statement)
(foreach_statement body: (_) @statement)
(case_statement (statement) @statement)
(attribute) @annotation
((comment) @annotation @marks.test (#match? @marks.test "@test\\b"))
((comment) @annotation @skip (#match? @skip "@(requires|doesNotPerformAssertions)\\b"))
[(namespace_use_declaration) (php_tag)] @import
(method_declaration name: (_) @function.name) @function
(function_definition name: (_) @function.name) @function
[(anonymous_function) (arrow_function)] @closure
(if_statement) @branch
[(else_if_clause) (else_clause)] @statement @branch @else
[(case_statement) (default_statement)] @branch @else
[(for_statement) (foreach_statement) (while_statement) (do_statement)] @loop
(catch_clause) @statement @catch
[(try_statement) (switch_statement)] @control
(finally_clause) @statement @control
(return_statement) @return
[(break_statement) (continue_statement)] @break

[(string) (encapsed_string) (heredoc_body) (nowdoc_body)] @string
(encapsed_string (variable_name) @code)
(variable_name "$" @layout)
(parenthesized_expression ["(" ")"] @layout)
(attribute_group ["#[" "]" ","] @layout)
; A test may call its assertions on itself or on its class.
(member_call_expression object: (_) @_this "->" @layout name: (_) @_name (#eq? @_this "$this") (#match? @_name "^assert"))
(member_call_expression object: (_) @layout name: (_) @_name (#eq? @layout "$this") (#match? @_name "^assert"))
(scoped_call_expression scope: (relative_scope) @layout "::" @layout name: (_) @_name (#match? @_name "^assert"))
(assignment_expression left: [(variable_name) (list_literal)] @binding.name right: (_) @binding.value) @binding
(simple_parameter name: (_) @parameters)
(property_element name: (_) @definition)
(const_element . (name) @definition)
(foreach_statement "as" . (_) @parameters)
[(function_call_expression) (member_call_expression) (scoped_call_expression) (object_creation_expression) (anonymous_function) (arrow_function)] @computed
(array_creation_expression) @list

((method_declaration name: (_) @test.name) @test (#match? @test.name "^test"))
((attribute . (_) @marks.test) (#match? @marks.test "(^|\\\\)Test$"))
((function_call_expression function: (name) @_name arguments: (arguments . (_) @test.name . (_))) @test (#any-of? @_name "it" "test"))
((method_declaration name: (_) @set-up) (#match? @set-up "^setUp"))
((function_call_expression function: (name) @set-up) (#match? @set-up "^before(Each|All)$"))
; What a data provider gives.
(method_declaration body: (_ (return_statement (array_creation_expression . (array_element_initializer (array_creation_expression) .)) @cases)))
(yield_expression (array_element_initializer (array_creation_expression) @case .))
(attribute . (_) @_name parameters: (_) @case (#match? @_name "TestWith$"))
(member_call_expression name: (_) @_name arguments: (arguments (argument (array_creation_expression) @cases)) (#eq? @_name "with"))

(member_call_expression name: (_) @assertion (#match? @assertion "^(assert|expect|should[A-Z]|throws$|verify)") (#not-eq? @assertion "expectNotToPerformAssertions"))
(scoped_call_expression name: (_) @assertion (#match? @assertion "^assert"))
(function_call_expression function: (_) @assertion (#match? @assertion "^\\\\?(assert|expect$)"))
(_ name: (name) @_name arguments: (arguments) @operands (#match? @_name "^assert(Not)?(True|False|Null|Empty|Is[A-Z]\\w+)$") (#set! count "1"))
(_ name: (name) @_name arguments: (arguments) @operands
  (#match? @_name "^assert(Not)?(Equals|Same|Count|InstanceOf|Contains|Array(Not)?HasKey|String(Not)?ContainsString|GreaterThan|LessThan|MatchesRegularExpression)$") (#set! count "2"))
(_ name: (name) @failure arguments: (_) @message (#eq? @failure "fail"))
(throw_expression) @throw

(_ name: (name) @skip arguments: (_) @message (#any-of? @skip "markTestSkipped" "markTestIncomplete"))
((attribute . (_) @_name) @skip (#match? @_name "(^|\\\\)(Requires|DoesNotPerformAssertions)"))
(member_call_expression object: (_) @_test name: (_) @skip.item (#match? @_test "^(it|test|describe)\\(") (#match? @skip.item "^(skip|todo)"))
(member_call_expression object: (_) @_test name: (_) @skip.file (#match? @_test "^(it|test|describe)\\(") (#eq? @skip.file "only"))
(exit_statement) @skip
(class_declaration (abstract_modifier) @skip.item)
(class_declaration name: (_) @skip.item . body: (_))
(method_declaration (visibility_modifier) @skip.item name: (_) @_name (#not-eq? @skip.item "public") (#match? @_name "^test"))
