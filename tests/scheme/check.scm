;;; Joined in front of each test program, which ends with (finish).

(define checks 0)
(define failures 0)

(define (report ok? form actual)
  (set! checks (+ checks 1))
  (unless ok?
    (set! failures (+ failures 1))
    (for-each (lambda (x) (write x (current-error-port)) (newline (current-error-port)))
              (list form actual))))

(define-syntax check
  (syntax-rules ()
    ((_ form expected)
     (let ((actual (guard (e (#t (list 'raised e))) form)))
       (report (equal? actual 'expected) 'form actual)))))

(define (text-of x) (let ((port (open-output-string))) (write x port) (get-output-string port)))
(define (datum-of text) (read (open-input-string text)))

(define (contains? text part)
  (let search ((i 0))
    (and (<= (+ i (string-length part)) (string-length text))
         (or (string=? part (substring text i (+ i (string-length part)))) (search (+ i 1))))))

(define-syntax check-error
  (syntax-rules ()
    ((_ form part)
     (let ((message (guard (e ((error-object? e) (error-object-message e))) form "no error")))
       (report (contains? message part) 'form message)))))

(define (finish)
  (display checks)
  (display " checks")
  (exit (= failures 0)))
