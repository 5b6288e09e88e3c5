; Kotlin: kotlin.test, JUnit and Kotest. The roles are described in src/syntax/roles.rs.

[(block) (class_body) (lambda_literal)] @block
(lambda_parameters) @word @parameters
(function_body "=" (_) @statement)
(if_expression ")" . (_) @statement)
(for_statement ")" . (_) @statement)
(when_entry "->" (_) @statement)
(annotation) @annotation
[(import) (package_header)] @import
(function_declaration name: (_) @function.name) @function
[(lambda_literal) (anonymous_function)] @closure
(if_expression) @branch
(if_expression "else" . (_) @statement @branch @else)
(when_entry) @statement @branch @else
[(for_statement) (while_statement) (do_while_statement)] @loop
(call_expression . (navigation_expression (identifier) @_name .) @loop (#match? @_name "^forEach"))
(catch_block) @statement @catch
[(try_expression) (when_expression)] @control
(finally_block) @statement @control
(return_expression) @return
((identifier) @break (#any-of? @break "break" "continue"))

[(string_literal) (multiline_string_literal)] @string
(interpolation) @code
(parenthesized_expression ["(" ")"] @layout)
(unary_expression "!!" @layout)
(property_declaration [(variable_declaration . (identifier) @binding.name) (multi_variable_declaration) @binding.name] "=" (_) @binding.value) @binding
(assignment left: (identifier) @binding.name operator: "=" right: (_) @binding.value) @binding
(parameter . (identifier) @parameters)
(class_parameter (identifier) @definition)
(enum_entry (identifier) @definition)
(for_statement [(variable_declaration) (multi_variable_declaration)] @parameters)
((call_expression . (_) @_name) @computed (#not-match? @_name "^\\w*(list|List|set|Set|map|Map|array|Array)Of$"))
(lambda_literal) @computed
(call_expression . (identifier) @_name (value_arguments) @list (#match? @_name "(?i)(list|set|map|array)Of$"))

((annotation) @marks.test (#match? @marks.test "^@([\\w.]+\\.)?(Parameterized|Repeated)?Test(Factory)?\\b"))
((annotation) @set-up (#match? @set-up "Before"))
((annotation (constructor_invocation (value_arguments (value_argument (collection_literal) @cases)))) @_source (#match? @_source "^@\\w+Source"))
((call_expression . (string_literal) @test.name (annotated_lambda)) @test)
((call_expression . (call_expression) @test.name (annotated_lambda)) @test (#match? @test.name "^x?(test|it|should|[tT]hen)\\(\""))

((identifier) @assertion (#match? @assertion "^(assert($|[A-Z])|should[A-Z]|should$|expectThat$|expectThrows$|(co)?[vV]erify)") (#not-any-of? @assertion "assertAll" "assertk" "assertSoftly"))
(block (call_expression . (identifier) @assertion) (#match? @assertion "^check"))
((annotation) @assertion @skip (#match? @assertion "\\bexpected\\s*="))
(call_expression . (identifier) @_name (value_arguments . (_) . (_) @message .)
  (#match? @_name "^assert(True|False|Null|NotNull)$") (#match? @message "^(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|message\\b)"))
(call_expression . (identifier) @_name (value_arguments . (_) . (_) . (_) @message .)
  (#match? @_name "^assert((Not|Content)?Equals|(Not)?Same|Contains)$") (#match? @message "^(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|message\\b)"))
(call_expression . (identifier) @_name (value_arguments . (_) @message . (_) @_last .)
  (#not-match? @_last "^(\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)|message\\b)")
  (#match? @_name "^assert(True|False|Null|NotNull)$") (#match? @message "^\"([^\"\\\\]|\\\\.)*\"\\s*($|\\+)"))
(call_expression . (identifier) @failure (value_arguments) @message (#eq? @failure "fail"))
(call_expression . (call_expression . (identifier) @_name) (annotated_lambda) @message (#eq? @_name "check"))
(throw_expression) @throw

((annotation) @skip (#match? @skip "^@([\\w.:]+[.:])?(Ignore|Disabled|Enabled)"))
((annotation (constructor_invocation (value_arguments) @message)) @_name (#match? @_name "(Ignore|Disabled)\\("))
((call_expression . (_) @_name) @skip (#match? @_name "^([\\w.]+\\.)?assume\\w*$"))
((call_expression . (identifier) @skip.item) (#match? @skip.item "^x(test|it|should|describe|context|[tT]hen)$"))
((value_argument) @skip.item (#match? @skip.item "^enabled(If)?\\s*=") (#not-match? @skip.item "true$"))
(call_expression . (string_literal) @skip.item (#match? @skip.item "^\"!"))
((import (qualified_identifier) @_name (identifier) @skip.alias) (#match? @_name "(Ignore|Disabled)$"))
(class_declaration (modifiers (inheritance_modifier) @skip.item) (#eq? @skip.item "abstract"))
(function_declaration (modifiers (annotation) (visibility_modifier) @skip.item) (#eq? @skip.item "private"))
