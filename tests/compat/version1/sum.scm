; Frozen: a program whose text spans lines.
(define (sum n) (if (= n 0) 0 (+ n (sum (- n 1))))) ; a comment
(write (list (sum 100) "two
lines" #\a))
