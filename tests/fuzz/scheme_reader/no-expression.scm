(define-syntax m (syntax-rules ())) ; none
