;;; equal?, which must end even on cycles, and the identity tables that it and the printer use.

(define-record-type <table> (%table buckets count) %table?
  (buckets %table-buckets %set-table-buckets!)
  (count %table-count %set-table-count!))

(define (%make-table) (%table (make-vector 64 '()) 0))
(define (%bucket buckets key) (remainder (%identity-hash key) (vector-length buckets)))

(define (%link-entry! buckets entry)
  (let ((i (%bucket buckets (car entry))))
    (vector-set! buckets i (cons entry (vector-ref buckets i)))))

(define (%grow-table! table)
  (let ((larger (make-vector (* 4 (%table-count table)) '())))
    (vector-for-each (lambda (entries) (for-each (lambda (e) (%link-entry! larger e)) entries))
                     (%table-buckets table))
    (%set-table-buckets! table larger)))

;; The pair (key . value), added with the value #f if need be.
(define (%table-entry! table key)
  (let ((buckets (%table-buckets table)))
    (or (assq key (vector-ref buckets (%bucket buckets key)))
        (let ((entry (cons key #f)))
          (%link-entry! buckets entry)
          (%set-table-count! table (+ (%table-count table) 1))
          (when (> (%table-count table) (vector-length buckets)) (%grow-table! table))
          entry))))

(define (equal? x y)
  (or (eq? x y)
      (let ((answer (%quickly-equal? x y)))
        (if (null? answer) (%graphs-equal? x y) answer))))

;; Objects that have been compared are joined by union-find and thereafter assumed equal. As in
;; Adams and Dybvig's algorithm, most steps skip the table: it is enough that each cycle comes to
;; one that does not, and a hit earns no more free steps, so sharing cannot blow up.
(define (%graphs-equal? x y)
  (define table (%make-table))
  (define free-steps 0)
  (define (root entry)
    (if (cdr entry) (let ((top (root (cdr entry)))) (set-cdr! entry top) top) entry))
  (define (assumed? x y)
    (set! free-steps (- free-steps 1))
    (and (< free-steps 0)
         (let ((x (root (%table-entry! table x))) (y (root (%table-entry! table y))))
           (or (eq? x y) (begin (set-cdr! x y) (set! free-steps 40) #f)))))
  (let same? ((x x) (y y))
    (cond ((eq? x y) #t)
          ((and (pair? x) (pair? y))
           (or (assumed? x y) (and (same? (car x) (car y)) (same? (cdr x) (cdr y)))))
          ((and (vector? x) (vector? y) (= (vector-length x) (vector-length y)))
           (or (assumed? x y)
               (let next ((i 0))
                 (or (= i (vector-length x))
                     (and (same? (vector-ref x i) (vector-ref y i)) (next (+ i 1)))))))
          (else (%quickly-equal? x y)))))
