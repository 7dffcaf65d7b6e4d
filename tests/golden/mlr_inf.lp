\ Written by droreg. The .json file beside this one explains its names and units.
min
 obj: +0.33333333333333331 above(0,u) +0.33333333333333331 above(0,v) +0.33333333333333331 above(1,u) +0.33333333333333331 above(1,v) +0.33333333333333331 above(2,u) +0.33333333333333331 above(2,v) +0.33333333333333331 below(0,u) +0.33333333333333331 below(0,v) +0.33333333333333331 below(1,u) +0.33333333333333331 below(1,v) +0.33333333333333331 below(2,u) +0.33333333333333331 below(2,v) +0.5 penalty 
st
 level_definition(u): -1 intercept(u) +1 level(u) = +0
 level_definition(v): -1 intercept(v) +1 level(v) = +0
 residual_parts(0,u): +1 above(0,u) -1 below(0,u) +1 level(u) +1 coef(a,u) +3 coef(b,u) = +1
 residual_parts(0,v): +1 above(0,v) -1 below(0,v) +1 level(v) +1 coef(a,v) +3 coef(b,v) = +2
 residual_parts(1,u): +1 above(1,u) -1 below(1,u) +1 level(u) +2 coef(a,u) +1 coef(b,u) = +3
 residual_parts(1,v): +1 above(1,v) -1 below(1,v) +1 level(v) +2 coef(a,v) +1 coef(b,v) = +5
 residual_parts(2,u): +1 above(2,u) -1 below(2,u) +1 level(u) +4 coef(a,u) +2 coef(b,u) = +2
 residual_parts(2,v): +1 above(2,v) -1 below(2,v) +1 level(v) +4 coef(a,v) +2 coef(b,v) = +7
 magnitude_bound(a,u,minus.1): -1 coef(a,u) -1 magnitude(a,u) <= +0
 magnitude_bound(a,u,1): +1 coef(a,u) -1 magnitude(a,u) <= +0
 magnitude_bound(a,v,minus.1): -1 coef(a,v) -1 magnitude(a,v) <= +0
 magnitude_bound(a,v,1): +1 coef(a,v) -1 magnitude(a,v) <= +0
 magnitude_bound(b,u,minus.1): -1 coef(b,u) -1 magnitude(b,u) <= +0
 magnitude_bound(b,u,1): +1 coef(b,u) -1 magnitude(b,u) <= +0
 magnitude_bound(b,v,minus.1): -1 coef(b,v) -1 magnitude(b,v) <= +0
 magnitude_bound(b,v,1): +1 coef(b,v) -1 magnitude(b,v) <= +0
 penalty_bound(0): -1 penalty +0.25 penalty_bound_share(0) +0.25 penalty_bound_share(1) +0.25 penalty_bound_share(2) +0.25 penalty_bound_share(3) <= +0
 penalty_bound(1): +4 magnitude(a,u) +4 magnitude(a,v) -1 penalty_bound_share(0) <= +0
 penalty_bound(2): +4 magnitude(b,u) +4 magnitude(b,v) -1 penalty_bound_share(1) <= +0
 penalty_bound(3): -1 penalty_bound_share(2) <= -4
 penalty_bound(4): -1 penalty_bound_share(3) <= -4
 penalty_bound(5): -4 magnitude(a,u) -4 magnitude(a,v) -1 penalty_bound_share(0) <= +0
 penalty_bound(6): -4 magnitude(b,u) -4 magnitude(b,v) -1 penalty_bound_share(1) <= +0
 penalty_bound(7): -1 penalty_bound_share(2) <= +4
 penalty_bound(8): -1 penalty_bound_share(3) <= +4
bounds
 intercept(u) = 0
 level(u) free
 intercept(v) = 0
 level(v) free
 coef(a,u) free
 coef(b,u) free
 coef(a,v) free
 coef(b,v) free
end
