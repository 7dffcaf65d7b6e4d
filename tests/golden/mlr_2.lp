\ Written by droreg. The .json file beside this one explains its names and units.
min
 obj: +1 deviation(u) +1 deviation(v) +0.5 penalty 
st
 level_definition(u): -1 intercept(u) +1 level(u) = +0
 level_definition(v): -1 intercept(v) +1 level(v) = +0
 magnitude_bound(a,u,minus.1): -1 coef(a,u) -1 magnitude(a,u) <= +0
 magnitude_bound(a,u,1): +1 coef(a,u) -1 magnitude(a,u) <= +0
 magnitude_bound(a,v,minus.1): -1 coef(a,v) -1 magnitude(a,v) <= +0
 magnitude_bound(a,v,1): +1 coef(a,v) -1 magnitude(a,v) <= +0
 magnitude_bound(b,u,minus.1): -1 coef(b,u) -1 magnitude(b,u) <= +0
 magnitude_bound(b,u,1): +1 coef(b,u) -1 magnitude(b,u) <= +0
 magnitude_bound(b,v,minus.1): -1 coef(b,v) -1 magnitude(b,v) <= +0
 magnitude_bound(b,v,1): +1 coef(b,v) -1 magnitude(b,v) <= +0
 residuals(u,0): +1 level(u) +1 coef(a,u) +3 coef(b,u) +1 above(u,0) -1 below(u,0) = +1
 residuals(u,1): +1 level(u) +2 coef(a,u) +1 coef(b,u) +1 above(u,1) -1 below(u,1) = +3
 residuals(u,2): +1 level(u) +4 coef(a,u) +2 coef(b,u) +1 above(u,2) -1 below(u,2) = +2
 residuals(u): -1 deviation(u) +0.33333333333333331 above(u,0) +0.33333333333333331 below(u,0) +0.33333333333333331 above(u,1) +0.33333333333333331 below(u,1) +0.33333333333333331 above(u,2) +0.33333333333333331 below(u,2) <= +0
 residuals(v,0): +1 level(v) +1 coef(a,v) +3 coef(b,v) +1 above(v,0) -1 below(v,0) = +2
 residuals(v,1): +1 level(v) +2 coef(a,v) +1 coef(b,v) +1 above(v,1) -1 below(v,1) = +5
 residuals(v,2): +1 level(v) +4 coef(a,v) +2 coef(b,v) +1 above(v,2) -1 below(v,2) = +7
 residuals(v): -1 deviation(v) +0.33333333333333331 above(v,0) +0.33333333333333331 below(v,0) +0.33333333333333331 above(v,1) +0.33333333333333331 below(v,1) +0.33333333333333331 above(v,2) +0.33333333333333331 below(v,2) <= +0
 penalty_bound(0): -1 penalty +1 penalty_bound_term(0) = +0
 penalty_bound(1): -1 magnitude(a,u) -1 magnitude(a,v) +1 penalty_bound_term(1) = +0
 penalty_bound(2): -1 magnitude(b,u) -1 magnitude(b,v) +1 penalty_bound_term(2) = +0
 penalty_bound(3): +1 penalty_bound_term(3) = +1
 penalty_bound(4): +1 penalty_bound_term(4) = +1
 penalty_bound: [ - penalty_bound_term(0)^2
  + penalty_bound_term(1)^2
  + penalty_bound_term(2)^2
  + penalty_bound_term(3)^2
  + penalty_bound_term(4)^2
  ] <= 0
bounds
 intercept(u) = 0
 level(u) free
 intercept(v) = 0
 level(v) free
 coef(a,u) free
 coef(a,v) free
 coef(b,u) free
 coef(b,v) free
 penalty_bound_term(1) free
 penalty_bound_term(2) free
 penalty_bound_term(3) free
 penalty_bound_term(4) free
end
