; C#: xUnit, NUnit and MSTest. The roles are described in src/syntax/roles.rs.

[(block) (declaration_list) (switch_body)] @block
(lambda_expression body: (expression) @statement)
(arrow_expression_clause (_) @statement)
(if_statement consequence: (_) @statement)
(for_statement body: (_) @statement)
(foreach_statement body: (_) @statement)
(switch_section (statement) @statement)
(attribute) @annotation
(using_directive) @import
(method_declaration name: (_) @function.name) @function
(local_function_statement name: (_) @function.name) @function
(constructor_declaration name: (_) @function.name @set-up) @function
[(lambda_expression) (anonymous_method_expression)] @closure
(if_statement) @branch
(if_statement alternative: (_) @statement @branch @else)
(switch_section) @branch @else
[(for_statement) (foreach_statement) (while_statement) (do_statement)] @loop
(catch_clause) @statement @catch
[(try_statement) (switch_statement) (using_statement) (lock_statement)] @control
(finally_clause) @statement @control
(return_statement) @return
[(break_statement) (continue_statement)] @break

[(string_literal) (verbatim_string_literal) (raw_string_literal) (interpolated_string_expression)] @string
(interpolation) @code
(parenthesized_expression ["(" ")"] @layout)
(attribute_list ["[" "]" ","] @layout)
(variable_declarator name: (_) @binding.name "=" (_) @binding.value) @binding
(assignment_expression left: (identifier) @binding.name operator: "=" right: (_) @binding.value) @binding
(parameter name: (_) @parameters)
(implicit_parameter) @parameters
(foreach_statement type: (_) @layout left: (_) @parameters)
[(invocation_expression) (object_creation_expression) (implicit_object_creation_expression) (lambda_expression)] @computed
[(initializer_expression) (collection_expression)] @list

((attribute name: (_) @marks.test) (#match? @marks.test "(Fact|Theory|Test|TestMethod|TestCase|TestCaseSource|Property)$"))
((attribute name: (_) @set-up) (#match? @set-up "(SetUp|Initialize)$"))
(attribute name: (_) @_name (attribute_argument_list) @case (#any-of? @_name "InlineData" "TestCase" "DataRow"))
(yield_statement [(array_creation_expression (initializer_expression) @case) (collection_expression) @case])

((identifier) @assertion (#match? @assertion "^(\\w*Assert$|Assert[A-Z]|Should($|[A-Z])|Verify|Received$|DidNotReceive$|ExpectedException$)"))
(invocation_expression function: (_) @_name arguments: (argument_list) @operands (#match? @_name "Assert\\.(Is)?(True|False|Null|NotNull)$") (#set! count "1"))
(invocation_expression function: (_) @_name arguments: (argument_list . (_) . (_) . (_) @message)
  (#match? @_name "Assert\\.(That|Are(Not)?(Equal|Same))$") (#match? @message "^[$@]*\""))
(invocation_expression function: (_) @failure arguments: (_) @message (#eq? @failure "Assert.Fail"))
(throw_statement) @throw

((attribute name: (_) @_name) @skip (#match? @_name "(^|\\.)(Ignore|Explicit|Platform|ExpectedException)(Attribute)?$"))
(attribute name: (_) @_name (attribute_argument_list) @message (#match? @_name "(Ignore|Explicit)$"))
((attribute_argument name: (_) @skip) (#match? @skip "^(Skip|Ignore|Explicit)"))
((invocation_expression function: (_) @_name) @skip (#match? @_name "^(Assert\\.(Ignore|Inconclusive|Pass|Skip)|Skip\\.|Assume\\.)"))
(invocation_expression function: (_) @_name arguments: (_) @message (#match? @_name "^Assert\\.(Ignore|Inconclusive|Pass|Skip)$"))
[(preproc_if) (preproc_else) (preproc_endif)] @statement @directive
; The grammar reads only one branch of an `#if`, so each line of the other counts.
((preproc_else) @string @cases (#match? @cases "Assert|Should"))
((class_declaration (modifier) @skip.item) (#eq? @skip.item "abstract"))
((method_declaration (attribute_list) (modifier) @skip.item) (#eq? @skip.item "private"))
