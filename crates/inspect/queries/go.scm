; Go: the testing package, testify and Ginkgo. The roles are described in src/syntax/roles.rs.

[(block) (statement_list)] @block
[(import_declaration) (package_clause)] @import
(function_declaration name: (_) @function.name) @function
(method_declaration name: (_) @function.name) @function
(short_var_declaration left: (expression_list . (identifier) @function.name .) right: (expression_list (func_literal))) @function
(func_literal) @closure
(if_statement) @branch
(if_statement alternative: (_) @statement @branch @else)
[(expression_case) (type_case) (communication_case) (default_case)] @statement @branch @else
((for_statement) @loop (#not-match? @loop "^[^{]*\\bb\\.(N|Loop)\\b"))
(for_statement) @control
[(expression_switch_statement) (type_switch_statement) (select_statement)] @control
(return_statement) @return
[(break_statement) (continue_statement) (goto_statement)] @break

[(interpreted_string_literal) (raw_string_literal)] @string
(parenthesized_expression ["(" ")"] @layout)
([(interface_type) (type_identifier)] @layout (#any-of? @layout "interface{}" "any"))
(short_var_declaration left: (_) @binding.name right: (_) @binding.value) @binding
((assignment_statement left: (_) @binding.name operator: "=" right: (_) @binding.value) @binding (#not-match? @binding.name "[.\\[*]"))
(var_spec name: (identifier) @binding.name value: (_) @binding.value) @binding
(const_spec name: (identifier) @binding.name value: (_) @binding.value) @binding
(parameter_declaration name: (identifier) @parameters)
(range_clause left: (_) @parameters)
[(call_expression) (func_literal)] @computed
(composite_literal type: [(type_identifier) (qualified_type)]) @computed
(literal_value) @list
; The columns of a table are not what it checks.
(composite_literal type: [(slice_type element: (struct_type) @layout) (map_type value: (struct_type) @layout)])
(range_clause right: (composite_literal type: (_) @layout))

((function_declaration name: (_) @test.name) @test (#match? @test.name "^(Test|Fuzz|Example)([^a-z]|$)") (#not-eq? @test.name "TestMain"))
((method_declaration name: (_) @test.name) @test (#match? @test.name "^Test[^a-z]"))
((call_expression function: (identifier) @_name arguments: (argument_list . (_) @test.name)) @test (#match? @_name "^[XPF]?(It|Entry)$"))
((function_declaration name: (_) @set-up) (#any-of? @set-up "init" "TestMain"))
((method_declaration name: (_) @set-up) (#match? @set-up "^Set[uU]p"))

(call_expression function: (_) @assertion
  (#match? @assertion "^(\\w+\\.)?(assert|require|Assert|Expect\\b|Ω|Eventually)|^(is|qt|cmp|check)\\.(Equal|True|NoErr|Check)$|^m\\.Run$|^(s|suite)\\.(Require|Equal|NotEqual|True|False|Nil|NotNil|Error|NoError|Len|Contains|Empty)"))
(expression_statement (call_expression function: (_) @assertion) (#match? @assertion "^(\\w+\\.)?([cC]heck|[vV]erify|expect)\\w*$"))
(call_expression function: (_) @_name arguments: (argument_list) @operands
  (#match? @_name "^(assert|require)\\.(True|False|Nil|NotNil|Error|NoError|Empty|NotEmpty|Zero|NotZero|Panics|NotPanics)f?$") (#set! count "2"))
(call_expression function: (_) @_name arguments: (argument_list) @operands
  (#match? @_name "^(assert|require)\\.((Not)?(Equal|Contains|Same)|Equal(Values|Error)|Exactly|Len|Error(Is|As|Contains)|JSONEq|ElementsMatch|Regexp|IsType|(Greater|Less)(OrEqual)?)f?$")
  (#set! count "3"))
(call_expression function: (_) @failure arguments: (_) @message
  (#match? @failure "^(\\w+(\\.T\\(\\)|\\.t)?\\.(Fatalf?|Fail|FailNow)|(\\w+\\.)?(t|b|f|tb|tt|T\\(\\))\\.Errorf?)$"))
((call_expression) @failure (#match? @failure "^os\\.Exit\\([^0]"))
(call_expression function: (identifier) @throw (#eq? @throw "panic"))
; A function that is given the test can fail it.
(argument_list (identifier) @check (#any-of? @check "t" "tb" "f"))
; An example's output runs to the end of its body.
(block (comment) @statement @assertion "}" @statement.last (#match? @statement "^// *(?i)(unordered )?output:"))
(block (statement_list (comment) @statement @assertion) "}" @statement.last (#match? @statement "^// *(?i)(unordered )?output:"))
(function_declaration name: (_) @_name body: (block (comment) @word) (#match? @_name "^Example"))

(call_expression function: (_) @skip arguments: (_) @message (#match? @skip "^(\\w+(\\.T\\(\\))?\\.(Skipf|SkipNow)|(t|b|f|tb|\\w+\\.T\\(\\))\\.Skip|Skip)$"))
((call_expression function: (_) @_name) @skip (#match? @_name "(^|\\.)[sS]kip(If|Unless|On|Without|When)"))
((call_expression) @skip (#eq? @skip "os.Exit(0)"))
(call_expression function: (identifier) @skip.item (#match? @skip.item "^[XP](It|Entry|Describe|Context|When)$"))
(call_expression function: (identifier) @skip.file (#match? @skip.file "^F(It|Entry|Describe|Context|When)$"))
((comment) @statement @skip.file (#match? @skip.file "^//(go:build| \\+build) "))
