;;; Numbers, beyond primitives/numbers.c.

(%define-from-instructions (quotient x y) (remainder x y) (modulo x y))

(define (zero? x) (= x 0))
(define (positive? x) (> x 0))
(define (negative? x) (< x 0))
(define (even? n) (= (remainder n 2) 0))
(define (odd? n) (not (even? n)))
(define (square x) (* x x))
(define (abs x) (cond ((< x 0) (- x)) ((eqv? x -0.0) 0.0) (else x)))

(define (nan? x) (not (= x x)))
(define (infinite? x) (= (abs x) +inf.0))
(define (finite? x) (< (abs x) +inf.0))
(define (inexact? x) (not (exact? x)))
(define (rational? x) (and (number? x) (finite? x)))
(define (integer? x) (or (exact-integer? x) (and (rational? x) (= x (floor x)))))
(define real? number?)
(define complex? number?)
(define exact->inexact inexact)
(define inexact->exact exact)

;; The result is inexact if either is.
(define (%pick first? x y)
  (let ((picked (if first? x y)))
    (if (or (%flonum? x) (%flonum? y)) (inexact picked) picked)))

(define (max x . more) (%fold (lambda (x y) (%pick (> x y) x y)) (* x 1) more))
(define (min x . more) (%fold (lambda (x y) (%pick (< x y) x y)) (* x 1) more))

(define truncate-quotient quotient)
(define truncate-remainder remainder)
(define floor-remainder modulo)
(define (floor-quotient x y)
  (if (= (modulo x y) (remainder x y)) (quotient x y) (- (quotient x y) 1)))
(define (truncate/ x y) (values (quotient x y) (remainder x y)))
(define (floor/ x y) (values (floor-quotient x y) (modulo x y)))

(define (%gcd x y) (if (= y 0) (abs x) (%gcd y (remainder x y))))
(define (%lcm x y) (if (or (= x 0) (= y 0)) (* x y) (abs (* x (quotient y (%gcd x y))))))
(define (gcd . numbers) (%fold %gcd 0 numbers))
(define (lcm . numbers) (%fold %lcm 1 numbers))

;; The flonum root may be rounded up, but by less than one.
(define (exact-integer-sqrt n)
  (let* ((guess (exact (floor (sqrt n))))
         (root (if (and (> guess 0) (> guess (quotient n guess))) (- guess 1) guess)))
    (values root (- n (* root root)))))

(define (denominator x)
  (unless (rational? x) (%fail 'denominator "expected a finite number, got" x))
  (do ((x x (* x 2)) (result (if (exact? x) 1 1.0) (* result 2)))
      ((integer? x) result)))
(define (numerator x) (* x (denominator x)))

(define (real-part x) (* x 1))
(define (imag-part x) (* (if (exact? x) x 0) 0))
(define magnitude abs)
(define (angle x) (if (< x 0) (acos -1) 0))

(%define-unsupported "complex numbers are not supported" make-rectangular make-polar)
(%define-unsupported "rationals are not supported" rationalize)
