; JavaScript: Jest, Vitest, Mocha, node:test, AVA, tap, Playwright and Deno. The roles are described in src/syntax/roles.rs.

[(statement_block) (class_body) (switch_body)] @block
(arrow_function body: (expression) @statement)
(if_statement consequence: (_) @statement)
(else_clause (statement) @statement)
(for_statement body: (_) @statement)
(for_in_statement body: (_) @statement)
(while_statement body: (_) @statement)
(switch_case (statement) @statement)
(switch_default (statement) @statement)
(import_statement) @import
((lexical_declaration) @import (#match? @import "^[^=]*=\\s*(await import|require)\\("))
((variable_declaration) @import (#match? @import "^[^=]*=\\s*require\\("))
(function_declaration name: (_) @function.name) @function
(method_definition name: (_) @function.name) @function
(variable_declarator name: (identifier) @function.name value: [(arrow_function) (function_expression)]) @function
[(arrow_function) (function_expression) (generator_function)] @closure
(if_statement) @branch
(else_clause) @statement @branch @else
[(switch_case) (switch_default)] @branch @else
(expression_statement (binary_expression operator: ["&&" "||"] right: (call_expression) @statement) @branch)
[(for_statement) (for_in_statement) (while_statement) (do_statement)] @loop
(expression_statement (call_expression function: (member_expression property: (_) @_name) @loop) (#eq? @_name "forEach"))
(catch_clause) @statement @catch
[(try_statement) (switch_statement)] @control
(finally_clause) @statement @control
(return_statement) @return
[(break_statement) (continue_statement)] @break

[(string) (template_string)] @string
(template_substitution) @code
(pair key: (string) @definition)
(parenthesized_expression ["(" ")"] @layout)
(formal_parameters ["(" ")"] @layout)
(variable_declarator name: (_) @binding.name value: (_) @binding.value) @binding
(assignment_expression left: (identifier) @binding.name right: (_) @binding.value) @binding
(assignment_expression left: (member_expression property: (_) @definition))
(formal_parameters) @parameters
(arrow_function parameter: (_) @parameters)
(for_in_statement left: (_) @parameters)
[(call_expression) (new_expression) (await_expression) (arrow_function) (function_expression)] @computed
[(array) (object)] @list

((call_expression function: (_) @_name arguments: (arguments . (_) @test.name . (_))) @test
  (#match? @_name "^(x?it|x?test|fit|specify|scenario|t\\.test|tap\\.test|Deno\\.test|QUnit\\.test)(\\.(skip|only|todo|concurrent|sequential|serial|failing|fails|fixme))*($|\\.(each|for|skipIf|runIf|if)\\b)"))
((call_expression function: (_) @set-up) (#match? @set-up "^(\\w+\\.)?before(Each|All)?$"))
((call_expression function: (member_expression property: (_) @_name)) @loop (#any-of? @_name "each" "for"))
(call_expression function: (member_expression property: (_) @_name) arguments: (template_string) @list (#eq? @_name "each"))

(call_expression function: [(identifier) (member_expression)] @assertion
  (#match? @assertion "^((\\w+\\.)?(assert|expect)(([A-Z_]\\w*)?|\\.[\\w.]+)|should(\\.[\\w.]+)?|(t\\.)?(deepEqual|deepStrictEqual|doesNotThrow|equal|notEqual|notStrictEqual|ok|rejects|strictEqual|throws)|t\\.(is|not|true|false|truthy|falsy|same|match|like|regex|snapshot|plan|throwsAsync|notOk|notThrows\\w*|notDeepEqual|strictSame|error))$"))
(member_expression property: (_) @assertion (#any-of? @assertion "should" "expect"))
(expression_statement [(call_expression function: (identifier) @assertion) (await_expression (call_expression function: (identifier) @assertion))]
  (#match? @assertion "^(check|verify)"))
(call_expression function: (_) @_name arguments: (arguments) @operands
  (#match? @_name "^(expect|assert|(assert\\.|t\\.)?ok|assert\\.is(True|False)|t\\.(true|false|truthy|falsy|notOk))$") (#set! count "1"))
(call_expression function: (_) @_name arguments: (arguments) @operands
  (#match? @_name "^((t\\.)?assert\\.|t\\.)?((not)?([dD]eep)?([sS]trict)?[eE]qual|assertEquals)$|^(assert|t)\\.(match|is|not|same)$") (#set! count "2"))
(call_expression function: (_) @failure arguments: (_) @message (#match? @failure "^((assert|expect|t|done)\\.)?fail$"))
((call_expression) @failure (#match? @failure "^process\\.exit\\([^0)]"))
((assignment_expression) @failure (#match? @failure "^process\\.exitCode"))
(throw_statement) @throw
; Whatever is given `done` can fail the test with it.
(arguments (identifier) @check (#eq? @check "done"))

((call_expression function: (_) @skip.item arguments: (arguments (_) . (_)))
  (#match? @skip.item "^(x(it|test|describe|context|specify)\\b|(it|test|describe|context|suite|specify|t\\.test|Deno\\.test)(\\.\\w+)*\\.(skip|todo|fixme|failing|fails|ignore|skipIf|runIf|if)\\b)"))
(call_expression function: (_) @skip.file
  (#match? @skip.file "^(f(it|describe)$|(it|test|describe|context|suite|specify|Deno\\.test)(\\.\\w+)*\\.only$)"))
(call_expression function: (_) @_name arguments: (arguments (object [(pair) (shorthand_property_identifier)] @skip.item))
  (#match? @_name "(^|\\.)(it|test|describe|suite)$") (#match? @skip.item "^(skip|todo|ignore|fails)\\b") (#not-match? @skip.item ":\\s*false$"))
(call_expression function: (_) @_name arguments: (arguments (object (pair) @skip.file))
  (#match? @_name "(^|\\.)(it|test|describe|suite)$") (#match? @skip.file "^only\\s*:\\s*true"))
(call_expression function: (_) @_name arguments: (arguments (object (pair key: (_) @_key value: (string) @message)))
  (#match? @_name "(^|\\.)(it|test|describe|suite)$") (#any-of? @_key "skip" "todo"))
((call_expression function: (_) @_name) @skip (#match? @_name "^((this|t|ctx|context)\\.(skip|todo)|skip|pending)$") )
((call_expression) @skip (#match? @skip "^test\\.(skip|fixme|fail)\\(\\s*[^'\"`\\s]"))
(call_expression function: (_) @_name arguments: (arguments (string) @message .) (#match? @_name "(^|\\.)(skip|pending|fixme)$"))
((call_expression) @skip (#match? @skip "^process\\.exit\\(0?\\)"))
(variable_declarator name: (identifier) @skip.alias value: [(member_expression) (ternary_expression) (identifier)] @_value
  (#match? @_value "\\b((it|test|describe)\\.skip|xit|xdescribe)\\b"))
(assignment_expression left: (_) @_name (#match? @_name "^(assert\\.\\w+|(global|globalThis|window)\\.(expect|assert|it|test))$")) @skip.file
; A test does not wait for these.
(call_expression function: (identifier) @skip.item (#any-of? @skip.item "setTimeout" "setImmediate"))
