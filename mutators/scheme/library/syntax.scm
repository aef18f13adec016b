;;; The derived forms. The library's files share one scope, and run in the order that
;;; compiler/program.c gives. Names that start with % are hidden from programs.

(define-syntax and
  (syntax-rules ()
    ((_) #t)
    ((_ test) test)
    ((_ test . rest) (if test (and . rest) #f))))

(define-syntax or
  (syntax-rules ()
    ((_) #f)
    ((_ test) test)
    ((_ test . rest) (%or test (or . rest)))))

(define-syntax when
  (syntax-rules () ((_ test form . forms) (if test (begin form . forms)))))

(define-syntax unless
  (syntax-rules () ((_ test form . forms) (if test (if #f #f) (begin form . forms)))))

(define-syntax cond
  (syntax-rules (else =>)
    ((_) (if #f #f))
    ((_ (else . body)) (let () . body))
    ((_ (else . body) . rest) (syntax-error "cond: else must be the last clause"))
    ((_ (test => receiver) . rest) (let ((value test)) (if value (receiver value) (cond . rest))))
    ((_ (test) . rest) (or test (cond . rest)))
    ((_ (test . body) . rest) (if test (let () . body) (cond . rest)))))

(define-syntax case
  (syntax-rules () ((_ key clause ...) (let ((value key)) (%case value clause ...)))))

(define-syntax %case
  (syntax-rules (else =>)
    ((_ key) (if #f #f))
    ((_ key (else => receiver)) (receiver key))
    ((_ key (else . body)) (let () . body))
    ((_ key ((datum ...) => receiver) . rest) (%case key ((datum ...) (receiver key)) . rest))
    ((_ key ((datum ...) . body) . rest)
     (if (or (eqv? key 'datum) ...) (let () . body) (%case key . rest)))
    ((_ . rest) (syntax-error "case: bad syntax, expected ((datum ...) expression ...)"))))

(define-syntax let*
  (syntax-rules ()
    ((_ () . body) (let () . body))
    ((_ (binding . bindings) . body) (let (binding) (let* bindings . body)))))

(define-syntax letrec*
  (syntax-rules ()
    ((_ ((name value) ...) . body) (let () (define name value) ... (let () . body)))))

(define-syntax letrec
  (syntax-rules () ((_ ((name value) ...) . body) (letrec* ((name value) ...) . body))))

(define-syntax do
  (syntax-rules ()
    ((_ ((name initial . step) ...) (test . result) command ...)
     (let loop ((name initial) ...)
       (if test
           (begin (if #f #f) . result)
           (begin command ... (loop (%step name . step) ...)))))))

(define-syntax %step
  (syntax-rules ()
    ((_ name) name)
    ((_ name step) step)
    ((_ . rest) (syntax-error "do: bad syntax, expected (variable initial [step])"))))

(define-syntax quasiquote
  (syntax-rules () ((_ template) (%quasiquote template))))

;; Each extra operand stands for one enclosing quasiquote.
(define-syntax %quasiquote
  (syntax-rules (quasiquote unquote unquote-splicing)
    ((_ ,x) x)
    ((_ (,@x)) x)
    ((_ (,@x . rest)) (append x (%quasiquote rest)))
    ((_ ,x level . levels) (cons 'unquote (%quasiquote (x) . levels)))
    ((_ ,@x level . levels) (cons 'unquote-splicing (%quasiquote (x) . levels)))
    ((_ `x . levels) (cons 'quasiquote (%quasiquote (x) level . levels)))
    ((_ (x . rest) . levels) (cons (%quasiquote x . levels) (%quasiquote rest . levels)))
    ((_ #(x ...) . levels) (list->vector (%quasiquote (x ...) . levels)))
    ((_ x . levels) 'x)))

;;; Multiple values

(define-syntax let*-values
  (syntax-rules ()
    ((_ () . body) (let () . body))
    ((_ ((formals producer) . rest) . body)
     (call-with-values (lambda () producer) (lambda formals (let*-values rest . body))))))

(define-syntax let-values
  (syntax-rules ()
    ((_ (binding) . body) (let*-values (binding) . body))
    ((_ ((formals producer) ...) . body) (%let-values ((formals producer) ...) () . body))))

(define-syntax %let-values
  (syntax-rules ()
    ((_ () bindings . body) (let*-values bindings . body))
    ((_ ((formals producer) . rest) (binding ...) . body)
     (let ((result producer)) (%let-values rest (binding ... (formals result)) . body)))))

(define-syntax define-values
  (syntax-rules ()
    ((_ (name ...) producer) (%define-values (name ...) (name ...) producer))
    ((_ (name ... . rest) producer) (%define-values (name ... . rest) (name ... rest) producer))))

(define-syntax %define-values
  (syntax-rules ()
    ((_ formals (name ...) producer)
     (begin (define all (let-values ((formals producer)) (vector #f name ...)))
            (define name (vector-ref all (%position name name ...))) ...))))

(define-syntax case-lambda
  (syntax-rules ()
    ((_ (formals . body) ...)
     (lambda arguments
       (cond ((%accepts? formals arguments) (apply (lambda formals . body) arguments)) ...
             (else (error "case-lambda: no clause takes the arguments" arguments)))))))

(define-syntax %accepts?
  (syntax-rules ()
    ((_ () arguments) (null? arguments))
    ((_ (name . names) arguments) (and (pair? arguments) (%accepts? names (cdr arguments))))
    ((_ rest arguments) #t)))

;;; Records. Slot 0 holds the type, which is itself a record: of type #f, with a name. The
;;; accessors trust it for the record's size, so they keep it where no program can assign it.

(define-syntax define-record-type
  (syntax-rules ()
    ((_ type (constructor argument ...) predicate (field . procedures) ...)
     (begin
       (define descriptor (begin (%position argument field ...) ... (%record #f 'type)))
       (define type descriptor)
       (define (constructor argument ...)
         (%record descriptor (%initial field argument ...) ...))
       (define (predicate object) (%instance? object descriptor))
       (%define-field descriptor (%position field field ...) . procedures) ...))
    ((_ type constructor predicate (field . procedures) ...)
     (define-record-type type (constructor field ...) predicate (field . procedures) ...))))

(define-syntax %define-field
  (syntax-rules ()
    ((_ type slot) (begin))
    ((_ type slot accessor) (define (accessor record) (%record-ref record type slot)))
    ((_ type slot accessor modifier)
     (begin (%define-field type slot accessor)
            (define (modifier record value) (%record-set! record type value slot))))
    ((_ . rest) (syntax-error "define-record-type: expected (field accessor [modifier])"))))

;;; Control

(define-syntax parameterize
  (syntax-rules ()
    ((_ ((parameter value) ...) . body)
     (%parameterize (list (%binding parameter value) ...) (lambda () . body)))))

(define-syntax guard
  (syntax-rules (else)
    ((_ (condition clause ... (else . otherwise)) . body)
     (%guard (lambda () . body) (lambda (condition reraise) (cond clause ... (else . otherwise)))))
    ((_ (condition clause ...) . body)
     (%guard (lambda () . body) (lambda (condition reraise) (cond clause ... (else (reraise))))))))

(define-syntax delay-force
  (syntax-rules () ((_ expression) (%promise (cons #f (lambda () expression))))))

(define-syntax delay
  (syntax-rules () ((_ expression) (delay-force (%promise (cons #t expression))))))

(define-syntax cond-expand
  (syntax-rules (else)
    ((_) (begin))
    ((_ (else . body)) (begin . body))
    ((_ (requirement . body) . rest)
     (%if-feature requirement (begin . body) (cond-expand . rest)))))

(define-syntax %if-feature
  (syntax-rules (and or not library scheme srfi r7rs gclab srfi-18 ieee-float)
    ((_ (and) yes no) yes)
    ((_ (and first . rest) yes no) (%if-feature first (%if-feature (and . rest) yes no) no))
    ((_ (or first . rest) yes no) (%if-feature first yes (%if-feature (or . rest) yes no)))
    ((_ (not requirement) yes no) (%if-feature requirement no yes))
    ((_ (library (scheme name)) yes no) yes)
    ((_ (library (srfi 18)) yes no) yes)
    ((_ r7rs yes no) yes)
    ((_ gclab yes no) yes)
    ((_ srfi-18 yes no) yes)
    ((_ ieee-float yes no) yes)
    ((_ other yes no) no)))

(define (features) '(r7rs gclab srfi-18 ieee-float))

(define-syntax define-library
  (syntax-rules () ((_ . rest) (syntax-error "define-library: user libraries are not supported"))))

(define-syntax include
  (syntax-rules () ((_ . rest) (syntax-error "include is not supported; join the files"))))

;;; For the rest of the library

;; A call of one of these is an instruction, so this is not circular: it makes the procedure that
;; the name means anywhere else.
(define-syntax %define-from-instructions
  (syntax-rules () ((_ call ...) (begin (define call call) ...))))

(define-syntax %optional
  (syntax-rules () ((_ arguments default) (if (pair? arguments) (car arguments) default))))

(define-syntax %define-unsupported
  (syntax-rules ()
    ((_ reason name ...) (begin (define (name . arguments) (%fail 'name reason)) ...))))
