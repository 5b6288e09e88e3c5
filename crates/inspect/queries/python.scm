; Python: pytest and unittest. The roles are described in src/syntax/roles.rs.

(block) @block
(decorator) @annotation
[(import_statement) (import_from_statement) (future_import_statement)] @import
(function_definition name: (identifier) @function.name) @function
(assignment left: (identifier) @function.name right: (lambda)) @function
(lambda) @closure
(if_statement) @branch
[(elif_clause) (else_clause)] @statement @branch @else
(case_clause) @branch @else
[(for_statement) (while_statement)] @loop
(except_clause) @statement @catch
[(try_statement) (with_statement) (match_statement)] @control
(finally_clause) @statement @control
(return_statement) @return
(expression_statement (yield) @return)
[(break_statement) (continue_statement)] @break

[(string) (concatenated_string)] @string
(interpolation) @code
[(string_start) (string_end) (line_continuation)] @layout
(parenthesized_expression ["(" ")"] @layout)
(with_clause ["(" ")"] @layout)
(as_pattern "as" @layout)
(call function: (identifier) @_name arguments: (argument_list (keyword_argument) @layout) (#eq? @_name "zip"))
(assignment left: [(identifier) (pattern_list) (tuple_pattern)] @binding.name right: (_) @binding.value) @binding
(assignment left: (attribute attribute: (identifier) @definition))
[(parameters) (lambda_parameters) (as_pattern_target)] @parameters
(for_statement left: (_) @parameters)
(for_in_clause left: (_) @parameters)
[(call) (lambda) (await)] @computed
[(list) (tuple) (set) (dictionary) (expression_list)] @list

((function_definition name: (identifier) @test.name) @test (#match? @test.name "^test"))
((function_definition name: (identifier) @set-up) (#match? @set-up "^(?i)(async)?set_?up"))
((decorator) @set-up (#match? @set-up "autouse"))
(decorator (call function: (_) @_name) @loop (#match? @_name "(parametrize|expand|parameterized|\\bdata)$"))
(call function: (_) @_name arguments: (argument_list . (_) @parameters) (#match? @_name "parametrize$"))
(call function: (_) @_name
  arguments: (argument_list (keyword_argument name: (identifier) @_key) @message)
  (#match? @_name "(?i)assert|skip|xfail|param")
  (#any-of? @_key "msg" "err_msg" "reason" "id" "ids"))

(assert_statement) @assertion
(assert_statement "," (_) @message)
(call function: [(identifier) @assertion (attribute attribute: (identifier) @assertion)]
  (#match? @assertion "^_?(assert|expect($|_|[A-Z]))|_assert|^(raises|warns|deprecated_call)$"))
(expression_statement (call function: [(identifier) @assertion (attribute attribute: (identifier) @assertion)])
  (#match? @assertion "^_?(check|verify)"))
(call function: (attribute) @assertion (#eq? @assertion "unittest.main"))
(call function: (attribute attribute: (identifier) @_name) arguments: (argument_list) @operands
  (#match? @_name "^assert(True|False|IsNone|IsNotNone)$") (#set! count "1"))
(call function: (attribute attribute: (identifier) @_name) arguments: (argument_list) @operands
  (#match? @_name "^assert((Not|Dict|List|Set|Tuple|Count|MultiLine|Sequence|Greater|Less)?Equal|Is|IsNot|In|NotIn|(Not)?IsInstance|Greater|Less|(Not)?Regex)$")
  (#set! count "2"))
(call function: (_) @failure arguments: (_) @message (#match? @failure "^((self|pytest)\\.)?fail$"))
((call) @failure (#match? @failure "^(sys\\.|os\\._)?exit\\([^0)]"))
(raise_statement (call function: (identifier) @failure arguments: (_) @message) (#eq? @failure "AssertionError"))
((raise_statement) @throw (#not-match? @throw "Skip"))

((decorator) @skip (#match? @skip "^@[\\w.]*((?i)skip|xfail|expectedFailure|fixture|\\.(requires?|needs|only)_)"))
((decorator) @skip (#match? @skip "^@(requires?|needs|only)_"))
(expression_statement (call function: (_) @_name) @skip
  (#match? @_name "^((pytest|unittest|nose)\\.)?(skip|xfail)$|\\.(skipTest|xfail)$|^pytest\\.exit$|(^|\\.)_?skip_(if|unless|on)"))
(expression_statement (call) @skip (#match? @skip "^\\w+\\.skip\\(\\s*(\\)|f?[\"']|reason)"))
((call function: (_) @_name) @skip (#match? @_name "importorskip$"))
((raise_statement) @skip (#match? @skip "^raise [\\w.]*(Skip|skip)"))
((call) @skip (#match? @skip "^(sys\\.|os\\._)?exit\\(0?\\)"))
(call function: (_) @_name arguments: (_) @message (#match? @_name "(^|\\.)(skip|skipTest|SkipTest)$|^pytest\\.xfail$"))
(call function: (_) @_name arguments: (argument_list) @operands (#match? @_name "skip(If|Unless)$") (#set! count "1"))
(aliased_import name: (_) @_name alias: (identifier) @skip.alias (#match? @_name "(?i)skip|xfail|expectedFailure"))
(assignment left: (identifier) @skip.alias right: (_) @_value
  (#not-eq? @skip.alias "pytestmark")
  (#match? @_value "^((pytest|unittest|mark)\\.[\\w.]*(skip|Skip|xfail|expectedFailure)|skip(If|if|Unless)?\\b|getattr\\(pytest|\\w+\\.(skip|xfail)$|(lambda\\b|[\\w.]*partial\\().*\\b(skip|xfail)\\b)"))
((assignment) @skip.siblings (#match? @skip.siblings "^(?s)(pytestmark\\b.*(skip|xfail)|__test__\\s*=\\s*(False|None|0)|__unittest_skip__)"))
(with_item (call function: (_) @_name) @skip.item (#match? @_name "(suppress|raises|assertRaises)$"))

; unittest finds a class by its base, and pytest by its name if it has no constructor.
(class_definition name: (identifier) @skip.item !superclasses)
(class_definition superclasses: (argument_list) @skip.item (#match? @skip.item "^\\(\\s*(object)?\\s*\\)$"))
(class_definition "class" @skip.item name: (identifier) @_name !superclasses (#not-match? @_name "^Test"))
(class_definition "class" @skip.item name: (identifier) @_name superclasses: (_) @_bases
  (#not-match? @_name "^Test") (#not-match? @_bases "Test"))

; An assertion that is replaced, or a test that is taken off its class.
((delete_statement) @skip.file (#match? @skip.file "^del [A-Z]\\w*\\.test"))
((assignment) @skip.file (#match? @skip.file "^([A-Z]\\w*\\.test\\w*\\s*=\\s*(None|lambda)|[\\w.]+\\.assert[A-Z]\\w*\\s*=)"))
((function_definition name: (_) @skip.siblings parameters: (_) @_result) (#eq? @skip.siblings "run") (#match? @_result "^\\(self, result"))
