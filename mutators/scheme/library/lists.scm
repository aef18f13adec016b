;;; Booleans, pairs and lists. The compiler inlines the small procedures.

(%define-from-instructions
 (cons x y) (car pair) (cdr pair) (set-car! pair x) (set-cdr! pair x) (pair? x) (symbol? x)
 (eq? x y) (eqv? x y))

(define (not x) (eq? x #f))
(define (null? x) (eq? x '()))
(define (boolean? x) (or (eq? x #t) (eq? x #f)))

(define-syntax %define-accessors
  (syntax-rules ()
    ((_ (inner then-car then-cdr) ...)
     (begin (begin (define (then-car x) (car (inner x))) (define (then-cdr x) (cdr (inner x))))
            ...))))

(%define-accessors
 (car caar cdar) (cdr cadr cddr)
 (caar caaar cdaar) (cadr caadr cdadr) (cdar cadar cddar) (cddr caddr cdddr)
 (caaar caaaar cdaaar) (caadr caaadr cdaadr) (cadar caadar cdadar) (caddr caaddr cdaddr)
 (cdaar cadaar cddaar) (cdadr cadadr cddadr) (cddar caddar cdddar) (cdddr cadddr cddddr))

(define (list . items) items)
(define (%later-options options) (if (null? options) options (cdr options)))

;; The length of a proper list; otherwise #f.
(define (%proper-length x)
  (let race ((hare x) (tortoise x) (count 0))
    (cond ((not (pair? hare)) (and (null? hare) count))
          ((not (pair? (cdr hare))) (and (null? (cdr hare)) (+ count 1)))
          (else (let ((hare (cddr hare)) (tortoise (cdr tortoise)))
                  (and (not (eq? hare tortoise)) (race hare tortoise (+ count 2))))))))

(define (list? x) (and (%proper-length x) #t))
(define (length x) (or (%proper-length x) (%fail 'length "expected a list, got" x)))

(define (make-list count . fill)
  (let ((fill (%optional fill #f)))
    (do ((count (%range-end count) (- count 1)) (result '() (cons fill result)))
        ((= count 0) result))))

(define (%append-two front back)
  (if (null? front) back (cons (car front) (%append-two (cdr front) back))))

(define (append . lists)
  (let join ((lists lists))
    (cond ((null? lists) '())
          ((null? (cdr lists)) (car lists))
          (else (%append-two (car lists) (join (cdr lists)))))))

(define (reverse items)
  (do ((items items (cdr items)) (result '() (cons (car items) result)))
      ((null? items) result)))

(define (list-copy x) (if (pair? x) (cons (car x) (list-copy (cdr x))) x))
(define (list-tail items k) (if (= k 0) items (list-tail (cdr items) (- k 1))))
(define (list-ref items k) (car (list-tail items k)))
(define (list-set! items k x) (set-car! (list-tail items k) x))

(define-syntax %find-tail
  (syntax-rules ()
    ((_ (item items) test)
     (let next ((rest items))
       (cond ((null? rest) #f) ((let ((item (car rest))) test) rest) (else (next (cdr rest))))))))

(define-syntax %find
  (syntax-rules ()
    ((_ (item items) test)
     (let next ((rest items))
       (if (null? rest) #f (let ((item (car rest))) (if test item (next (cdr rest)))))))))

(define (memq x items) (%find-tail (item items) (eq? x item)))
(define (memv x items) (%find-tail (item items) (eqv? x item)))
(define (member x items . same?)
  (let ((same? (%optional same? equal?))) (%find-tail (item items) (same? x item))))

(define (assq key entries) (%find (entry entries) (eq? key (car entry))))
(define (assv key entries) (%find (entry entries) (eqv? key (car entry))))
(define (assoc key entries . same?)
  (let ((same? (%optional same? equal?))) (%find (entry entries) (same? key (car entry)))))

;; Recursive, not built by mutation, so that a continuation may re-enter it.
(define (%map-one f items)
  (if (null? items) '() (let ((first (f (car items)))) (cons first (%map-one f (cdr items))))))

(define (map f items . more)
  (if (null? more)
      (%map-one f items)
      (let next ((lists (cons items more)))
        (if (memq '() lists)
            '()
            (let ((first (apply f (%map-one car lists))))
              (cons first (next (%map-one cdr lists))))))))

(define (for-each f items . more)
  (if (null? more)
      (%for-each-one f items)
      (do ((lists (cons items more) (%map-one cdr lists)))
          ((memq '() lists))
        (apply f (%map-one car lists)))))

(define (%for-each-one f items)
  (unless (null? items)
    (f (car items))
    (%for-each-one f (cdr items))))

(define (%fold f result items)
  (if (null? items) result (%fold f (f result (car items)) (cdr items))))

;; Defines each name to test that all its arguments are in order, two at a time.
(define-syntax %define-orderings
  (syntax-rules ()
    ((_ (x y) (name test) ...)
     (begin (define (name x y . more) (and test (or (null? more) (apply name y more)))) ...))))

(%define-orderings (x y) (boolean=? (eq? x y)) (symbol=? (eq? x y)))
