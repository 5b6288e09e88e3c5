; What TypeScript adds to javascript.scm. Types check nothing when a test runs.

(type_annotation) @layout
(as_expression "as" @layout . (_) @layout)
(as_expression ["as" "const"] @layout)
(non_null_expression "!" @layout)
(required_parameter pattern: (identifier) @definition)
(enum_body name: (_) @definition)
(enum_assignment name: (_) @definition)
((comment) @check (#match? @check "@ts-expect-error"))
; A call with types and no values, such as `isSame<A, B>()`, is there for the compiler to check.
(expression_statement (call_expression type_arguments: (_) arguments: (_) @_none) @check (#eq? @_none "()"))
